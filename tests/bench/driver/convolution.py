"""An epoch of the shipped convolutional network, beside PyTorch on the same cores."""

from collections.abc import Iterator
from functools import partial

from driver.contest import Contestant, Settings, contestant
from driver.processes import on_cores, on_ranks, python_peer, with_environment
from driver.table import Row
from driver.training import KEEP_MEMORY, best_of, layouts, require_accuracy, train

CONFIG = "fashion-cnn.toml"


def peers(cores: int) -> dict[str, Contestant]:
    """The ways in which PyTorch can train for an epoch."""
    return {
        f"{layout}, {memory_format}": contestant(
            launch(
                cores,
                with_environment(
                    KEEP_MEMORY, python_peer("torch_cnn", layout, memory_format, cores, 1)
                ),
            )
        )
        for layout, launch in {"threads": on_cores, "ddp": on_ranks}.items()
        for memory_format in ("channels_last", "contiguous_format")
    }


def cnn(settings: Settings) -> Iterator[Row]:
    cores = settings.ranks
    launchers = layouts(cores)
    ours = {
        name: partial(train, launch, CONFIG, {"train.epochs": 1})
        for name, launch in launchers.items()
    }
    theirs = peers(cores)
    layout, way = next(iter(ours)), next(iter(theirs))
    if not settings.quick:
        layout, _ = best_of(f"the CNN's layout on {cores} cores", ours)
        way, _ = best_of(f"PyTorch's CNN on {cores} cores", theirs)
        require_accuracy({"the whole run": [train(launchers[layout], CONFIG, {})]}, 0.9)
    samples = settings.interleave({"Tegula": ours[layout], "PyTorch": theirs[way]}, usual_rounds=3)
    require_accuracy(samples, 0.8)
    work = f"an epoch of the CNN, best layout ({layout})"
    yield Row(work, samples["Tegula"], f"PyTorch, {way}", samples["PyTorch"], 1)
