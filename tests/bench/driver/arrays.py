"""Array work on one core, beside NumPy and pandas."""

from collections.abc import Iterator

import numpy as np

from driver.contest import Contestant, Settings, require_close
from driver.inputs import csv_table
from driver.processes import Command, Figures, figures_of, on_ranks, program, python_peer
from driver.table import Row


def compare(
    settings: Settings, work: str, commands: dict[str, Command], expected: float, target: float
) -> Iterator[Row]:
    def checked(name: str) -> Contestant:
        def run() -> Figures:
            figures = figures_of(on_ranks(1, commands[name]))
            require_close(figures["value"], expected, f"the result of {name}")
            return figures

        return run

    samples = settings.interleave({name: checked(name) for name in commands})
    ours = samples.pop("Tegula")
    for peer, theirs in samples.items():
        yield Row(work, ours, peer, theirs, target)


def chain_sum(count: int) -> float:
    """With t = i / count, the operands are x = 2t - 1 and y = 1 - t."""
    block = 10**6
    total = 0.0
    for start in range(0, count, block):
        t = np.arange(start, min(start + block, count)) / count
        total += float(np.sum(np.sqrt(np.abs(2 * t - 1) * (2 - t)) + t - 1))
    return total


def chain(settings: Settings) -> Iterator[Row]:
    count = settings.size(10**8, 10**6)
    commands = {
        "Tegula": program("tegula_arrays", "chain", count),
        "NumPy": python_peer("one_core", "chain", count),
        "NumPy, in place": python_peer("one_core", "chain-in-place", count),
    }
    work = f"five ops and a sum on {count:,} elements"
    return compare(settings, work, commands, chain_sum(count), 3)


def csv(settings: Settings) -> Iterator[Row]:
    megabytes = settings.size(200, 4)
    path, expected = csv_table(megabytes)
    commands = {
        "Tegula": program("tegula_arrays", "csv", path),
        "pandas.read_csv": python_peer("one_core", "csv", path),
    }
    return compare(settings, f"loading {megabytes} MB of CSV", commands, expected, 2)
