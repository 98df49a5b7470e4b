"""Tunes peers, and measures contestants in turn."""

import json
import math
import platform
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from driver.processes import WORK, BenchmarkError, Command, Figures, figures_of

Contestant = Callable[[], Figures]
"""Runs once, checks the result, and returns at least the figure `seconds`."""

TUNED = WORK / "tuned.json"


@dataclass(frozen=True)
class Settings:
    repeats: int | None
    quick: bool
    ranks: int
    memory: str

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def interleave(
        self, contestants: Mapping[str, Contestant], usual_rounds: int = 5
    ) -> dict[str, list[Figures]]:
        """Runs each once a round. The order rotates, so that drift favours nobody."""
        names = list(contestants)
        samples: dict[str, list[Figures]] = {name: [] for name in names}
        for round_number in range(self.repeats or self.size(usual_rounds, 1)):
            first = round_number % len(names)
            for name in names[first:] + names[:first]:
                samples[name].append(contestants[name]())
                note(f"round {round_number + 1}, {name}: {samples[name][-1]['seconds']:.4g} s")
        return samples


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def contestant(command: Command) -> Contestant:
    """For a program that checks its own result."""
    return partial(figures_of, command)


def require_close(actual: float, expected: float, what: str) -> None:
    if not math.isclose(actual, expected, rel_tol=1e-9):
        raise BenchmarkError(f"{what} is {actual!r}, not {expected!r}")


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def fastest(subject: str, candidates: Mapping[str, Contestant]) -> str:
    """The name of the fastest candidate, found once for this processor and then remembered."""
    remembered: dict[str, str] = json.loads(TUNED.read_text()) if TUNED.exists() else {}
    key = f"{processor()}: {subject}"
    if remembered.get(key) not in candidates:
        seconds = {}
        for name, candidate in candidates.items():
            seconds[name] = candidate()["seconds"]
            note(f"tuning {subject}, {name}: {seconds[name]:.4g} s")
        # One run is noisy, so the leaders get another.
        for name in sorted(seconds, key=seconds.__getitem__)[:2]:
            seconds[name] = min(seconds[name], candidates[name]()["seconds"])
        remembered[key] = min(seconds, key=seconds.__getitem__)
        TUNED.write_text(json.dumps(remembered, indent=2))
    return remembered[key]
