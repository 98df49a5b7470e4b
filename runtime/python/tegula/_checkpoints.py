"""Checkpoints, and requests to stop."""

from collections.abc import Mapping
from typing import Any, Self

from tegula import _core
from tegula._errors import InputError
from tegula._tensor import PathLike, TensorLike

__all__ = ["Checkpoints", "stop_requested"]


class Checkpoints:
    """A folder of checkpoints. It is locked against other programs until it is closed.

    Without `resume`, a folder that holds checkpoints is refused. The newest `keep` stay.
    `identity` holds settings that must not change between runs. While it is open, SIGTERM and
    SIGUSR1 no longer end the program, which should act on `stop_requested`.
    """

    def __init__(
        self,
        folder: PathLike,
        *,
        resume: bool = False,
        keep: int = 2,
        every_seconds: float = 600,
        identity: Mapping[str, object] | None = None,
    ) -> None:
        texts = {name: str(value) for name, value in (identity or {}).items()}
        self._native: _core.Box | None
        self._native = _core.open_checkpoints(folder, resume, keep, every_seconds, texts)

    def _open(self) -> _core.Box:
        if self._native is None:
            raise InputError("checkpoint: the folder has been closed")
        return self._native

    def restore(self) -> dict[str, Any] | None:
        """The values of the newest whole checkpoint, or None if there is none."""
        return _core.restore_checkpoint(self._open())

    def save(self, values: Mapping[str, TensorLike | str]) -> str:
        """Waits for all work, and saves tensors, numbers and strings. Gives the new path."""
        return _core.save_checkpoint(self._open(), values)

    def is_due(self) -> bool:
        """Whether it is time to save, or a stop was requested.

        Call it in every round and save only after it: then no bit depends on when it says yes.
        """
        return _core.is_due(self._open())

    def close(self) -> None:
        """Unlocks the folder."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def stop_requested() -> bool:
    """Whether any rank has had SIGTERM or SIGUSR1. If so, save and raise `StoppedError`.

    From the first call on, those signals no longer end the program.
    """
    return _core.stop_requested()
