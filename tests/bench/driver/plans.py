"""Products on a limited link, and `tegula plan` beside real runs and beside SUMMA."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from driver.contest import Settings, require_close
from driver.processes import ROOT, WORK, BenchmarkError, Command, Figures, on_ranks, output_of
from driver.table import Row

TEGULA = str(ROOT / "build/bin/tegula")
TEST_HOSTS = str(ROOT / "scripts/test-hosts")
PRODUCT_JOB = str(ROOT / "configs/machines/product.tg")
TOLERANCE = 0.15

Launcher = Callable[[Command], Command]


@dataclass(frozen=True)
class Prediction(Row):
    """The ratio should be near 1, on either side."""

    def cells(self) -> tuple[str, ...]:
        pairs = zip(self.ours, self.peer, strict=True)
        error = median(ours[self.figure] / real[self.figure] for ours, real in pairs) - 1
        verdict = "met" if abs(error) <= TOLERANCE else "MISSED"
        return (*super().cells()[:-1], f"within {TOLERANCE:.0%} {verdict} ({error:+.0%})")


@contextmanager
def limited_hosts() -> Iterator[Launcher]:
    """Two hosts of one core each, on links of 1 Gbit/s."""
    options = ["--hosts", "2", "--rate", "1gbit", "--pin", "--owner", str(os.getpid())]
    name = output_of([TEST_HOSTS, "up", *options]).strip()
    try:
        yield lambda command: [TEST_HOSTS, "mpirun", name, "-np", "2", *command]
    finally:
        output_of([TEST_HOSTS, "down", name])


def figures_from(stats_text: str) -> Figures:
    stats = json.loads(stats_text)
    return {
        "seconds": stats["seconds"],
        "sent_bytes": sum(rank["bytes_sent"] for rank in stats["per_rank"]),
        "peak_bytes": max(rank["peak_bytes"] for rank in stats["per_rank"]),
    }


def run(launch: Launcher, job: Command) -> Figures:
    """A line that starts with `equal` must hold two numbers that agree."""
    stats = WORK / "stats.json"
    output = output_of(launch([TEGULA, "run", *job, "--threads", "1", "--stats", str(stats)]))
    for line in output.splitlines():
        if line.startswith("equal "):
            actual, expected = map(float, line.split()[1:])
            require_close(actual, expected, "the sum of the result")
    return figures_from(stats.read_text())


def plan(ranks: int, machine: str, job: Command) -> Figures:
    started = time.perf_counter()
    stats = output_of([TEGULA, "plan", *job, "--ranks", str(ranks), "--machine", machine, "--json"])
    return figures_from(stats) | {"wall_seconds": time.perf_counter() - started}


def product(side: int, dtype: str = "float64") -> Command:
    return [PRODUCT_JOB, "--set", f"n={side}", "--set", f"dtype={dtype}"]


def limited_link(settings: Settings) -> Iterator[Row]:
    side = settings.size(4096, 2048)
    with limited_hosts() as on_hosts:
        contestants = {
            "1 Gbit/s": partial(run, on_hosts, product(side)),
            "shared memory": partial(run, partial(on_ranks, 2), product(side)),
        }
        samples = settings.interleave(contestants, usual_rounds=7)
    limited, shared = samples.values()
    work = f"{side}² product on two hosts at 1 Gbit/s"
    yield Row(work, limited, "Tegula in shared memory", shared, 0.88)
    yield Row(f"{work}, bytes sent", limited, "Tegula in shared memory", shared, None, "sent_bytes")


def jobs_to_predict(settings: Settings) -> dict[str, Command]:
    side = settings.size(4096, 2048)
    elementwise = (
        f"x = keep(uniform([{2 * side}, {side}]))\n"
        "for i in range(12):\n"
        "    x = tanh(x * x + 0.5) + exp(-x) / mean(x)\n"
        "print(sum(x))"
    )
    cholesky = (
        f"x = uniform([{3 * side // 2}, {3 * side // 2}])\n"
        "print(sum(cholesky(x + x.T + 2 * len(x) * eye(len(x)))))"
    )
    demo = [str(ROOT / "configs/jobs/pca.tg"), "--set", f"output={WORK / 'component.npy'}"]
    return {
        f"{side}² product": product(side),
        f"{side}² product, float32": product(side, "float32"),
        "the demo job": demo,
        "an elementwise loop": ["-e", elementwise],
        f"Cholesky of {3 * side // 2}²": ["-e", cholesky],
    }


def calibrate(launch: Launcher, machine: str) -> None:
    Path(machine).unlink(missing_ok=True)
    try:
        output_of(launch([TEGULA, "doctor", "--calibrate", machine]))
    except BenchmarkError:
        # The doctor finds fault with a rank that is kept to one core, but still calibrates.
        if not Path(machine).exists():
            raise


def predict(settings: Settings, place: str, ranks: int, launch: Launcher) -> Iterator[Row]:
    """Each round calibrates anew, since the machine's speed drifts."""
    machine = str(WORK / "machine.toml")
    jobs = jobs_to_predict(settings)
    plans: dict[str, list[Figures]] = {name: [] for name in jobs}
    runs: dict[str, list[Figures]] = {name: [] for name in jobs}
    for _ in range(settings.repeats or settings.size(3, 1)):
        calibrate(launch, machine)
        for name, job in jobs.items():
            plans[name].append(plan(ranks, machine, job))
            runs[name].append(run(launch, job))
    for name in jobs:
        work = f"plan of {name}, {place}"
        yield Prediction(work, plans[name], "a real run", runs[name])
        yield Row(f"{work}, peak", plans[name], "a real run", runs[name], None, "peak_bytes")
        if ranks > 1:
            yield Prediction(
                f"{work}, bytes sent", plans[name], "a real run", runs[name], None, "sent_bytes"
            )


def accuracy(settings: Settings) -> Iterator[Row]:
    yield from predict(settings, "one rank", 1, partial(on_ranks, 1))
    yield from predict(settings, "two ranks", 2, partial(on_ranks, 2))
    with limited_hosts() as on_hosts:
        yield from predict(settings, "1 Gbit/s", 2, on_hosts)


def scale(settings: Settings) -> Iterator[Row]:
    side, grid = settings.size(131072, 32768), settings.size(32, 8)
    ours = [plan(grid**2, str(ROOT / "configs/machines/cluster.toml"), product(side))]
    goals = [
        {
            "seconds": 2 * side**3 / (grid**2 * 40e9),
            # Each element of both operands goes to the other ranks of its row or column.
            "sent_bytes": 2 * 8 * side**2 * (grid - 1),
            "wall_seconds": 60.0,
        }
    ]
    work = f"{side}² product on {grid**2} ranks, simulated"
    yield Row(work, ours, "40 GFLOP/s a rank", goals, 0.85)
    yield Row(f"{work}, bytes sent", ours, "SUMMA", goals, round(1 / 1.5, 3), "sent_bytes")
    yield Row(f"{work}, time to plan", ours, "a minute", goals, 1, "wall_seconds")
