"""How the learning rate changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tegula import _core

__all__ = [
    "Schedule",
    "constant_schedule",
    "cosine_schedule",
    "exponential_schedule",
    "linear_schedule",
    "sequence_schedule",
    "step_schedule",
    "warmup_schedule",
]


class Schedule:
    """A factor on the optimiser's `lr` for each step, counted from 0. By default it is 1."""

    def __init__(self, factor: Callable[[int], float] | None = None) -> None:
        def own(step: int) -> float:
            return 1 if factor is None else factor(step)

        self._parts: Sequence[object] = [own]
        self._native = _core.own_schedule(own)

    @classmethod
    def _of(cls, native: _core.Box, *parts: Schedule) -> Schedule:
        schedule = cls.__new__(cls)
        # The extension does not keep their functions alive.
        schedule._native, schedule._parts = native, parts
        return schedule

    def factor(self, step: int) -> float:
        """The factor at a step."""
        return _core.schedule_factor(self._native, step)

    def rate(self, step: int, lr: float) -> float:
        """`lr` times the factor."""
        return lr * self.factor(step)


def constant_schedule(factor: float = 1) -> Schedule:
    """The same factor at every step."""
    return Schedule._of(_core.constant_schedule(factor))


def step_schedule(step_size: int, gamma: float = 0.1) -> Schedule:
    """Multiplies by `gamma` after each `step_size` steps."""
    return Schedule._of(_core.step_schedule(step_size, gamma))


def exponential_schedule(gamma: float) -> Schedule:
    """Multiplies by `gamma` after each step."""
    return Schedule._of(_core.exponential_schedule(gamma))


def linear_schedule(steps: int, *, start_factor: float = 1, end_factor: float = 0) -> Schedule:
    """A straight line over `steps` steps."""
    return Schedule._of(_core.ramp_schedule(False, steps, start_factor, end_factor))


def cosine_schedule(steps: int, *, start_factor: float = 1, end_factor: float = 0) -> Schedule:
    """Half a period of a cosine over `steps` steps."""
    return Schedule._of(_core.ramp_schedule(True, steps, start_factor, end_factor))


def warmup_schedule(steps: int, then: Schedule | None = None) -> Schedule:
    """Rises evenly to the first factor of `then`, which follows and counts its steps from 0."""
    then = then or constant_schedule()
    return Schedule._of(_core.warmup_schedule(steps, then._native), then)


def sequence_schedule(phases: Sequence[tuple[Schedule, int]]) -> Schedule:
    """One schedule after another, each for so many steps. The last never ends."""
    parts = [schedule for schedule, _ in phases]
    lengths = [steps for _, steps in phases]
    return Schedule._of(_core.sequence_schedule([part._native for part in parts], lengths), *parts)
