"""Epochs of `tegula train`, beside PyTorch on the same cores."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from driver.contest import Contestant, Settings, contestant, fastest
from driver.processes import (
    ROOT,
    WORK,
    BenchmarkError,
    Command,
    Figures,
    on_cores,
    on_ranks,
    output_of,
    python_peer,
    with_environment,
)
from driver.table import Row

Launcher = Callable[[Command], Command]

# Otherwise glibc hands the activations' pages back at each step, and must fault them in anew.
KEEP_MEMORY: dict[str, object] = {"MALLOC_MMAP_MAX_": 0, "MALLOC_TRIM_THRESHOLD_": 2**34}


def layouts(cores: int) -> dict[str, Launcher]:
    """The ways in which one of our programs can use the cores."""
    return {
        "ranks": partial(on_ranks, cores),
        "threads": lambda command: on_cores(cores, ["env", f"TEGULA_THREADS={cores}", *command]),
    }


def train(launch: Launcher, config: str, changes: Mapping[str, object]) -> Figures:
    """Runs a file of configs/train. Gives the median epoch's time, and the last one's results."""
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        command = [str(ROOT / "build/bin/tegula"), "train", str(ROOT / "configs/train" / config)]
        for key, value in {"train.output": folder, **changes}.items():
            command += ["--set", f"{key}={value}"]
        output_of(launch([*command, "--quiet"]))
        lines = (Path(folder) / "metrics.jsonl").read_text().splitlines()
    epochs = [json.loads(line) for line in lines]
    return {
        "seconds": median(epoch["seconds"] for epoch in epochs),
        "loss": epochs[-1]["loss"],
        "accuracy": epochs[-1]["test_accuracy"],
    }


def best_of(subject: str, candidates: Mapping[str, Contestant]) -> tuple[str, Contestant]:
    name = fastest(subject, candidates)
    return name, candidates[name]


def require_accuracy(samples: Mapping[str, list[Figures]], least: float) -> None:
    for name, runs in samples.items():
        for run in runs:
            if not run["accuracy"] >= least:
                raise BenchmarkError(f"{name} reached {run['accuracy']}, and not {least}")


def mlp(settings: Settings) -> Iterator[Row]:
    cores = settings.ranks
    epochs = settings.size(5, 1)
    ours = {
        name: partial(train, launch, "fashion-mlp.toml", {"train.epochs": epochs})
        for name, launch in layouts(cores).items()
    }
    layout, our_best = best_of(f"the MLP's layout on {cores} cores", ours)

    def peer(layout: str, launch: Callable[[int, Command], Command]) -> Contestant:
        command = python_peer("torch_mlp", layout, cores, epochs)
        return contestant(launch(cores, with_environment(KEEP_MEMORY, command)))

    samples = settings.interleave(
        {
            "Tegula, ranks": ours["ranks"],
            "DDP": peer("ddp", on_ranks),
            "Tegula, best": our_best,
            "PyTorch": peer("threads", on_cores),
        },
        usual_rounds=3,
    )
    require_accuracy(samples, 0.8 if settings.quick else 0.85)
    work = "an epoch of the MLP"
    yield Row(
        f"{work}, {cores} ranks", samples["Tegula, ranks"], "DDP over gloo", samples["DDP"], 2
    )
    yield Row(
        f"{work}, best layout ({layout})",
        samples["Tegula, best"],
        "PyTorch, threads",
        samples["PyTorch"],
        1.25,
    )
