"""Where the time of some work goes."""

from collections.abc import Callable
from typing import NamedTuple

from tegula import _core

__all__ = ["OpProfile", "Profile", "profile"]


class OpProfile(NamedTuple):
    """The tasks of one op on all ranks. `seconds` are those inside kernels, over all threads."""

    op: str
    tasks: int
    seconds: float
    flops: float


class Profile(NamedTuple):
    """The time on the wall clock, and the ops with the longest first. It prints as a table."""

    seconds: float
    ops: list[OpProfile]
    table: str

    def __repr__(self) -> str:
        return self.table


def profile(body: Callable[[], object]) -> Profile:
    """Waits for earlier work, calls `body`, and waits for what it returns or keeps."""
    held = []

    def call_and_hold() -> None:
        held.append(body())

    seconds, ops, table = _core.profile(call_and_hold)
    return Profile(seconds, [OpProfile(*op) for op in ops], table)
