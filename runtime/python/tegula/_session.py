"""Options, plug-ins, waiting, and sessions that the program makes itself."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, Self

from tegula import _core, _lifetime
from tegula._dtypes import DTypeLike
from tegula._errors import InputError
from tegula._lifetime import process
from tegula._tensor import PathLike, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Block = tuple[Sequence[int], NDArray[Any]]

__all__ = [
    "Session",
    "cancel",
    "check_devices",
    "cmake_prefix_path",
    "configure",
    "current_device",
    "load_plugin",
    "synchronize",
]

cmake_prefix_path = str(Path(__file__).parent)
"""Where `find_package(tegula)` finds an installed package's library, to build a plug-in."""

Option = str | int | float | os.PathLike[str] | None
plugins: set[Path] = set()


class Communicator(Protocol):
    def py2f(self) -> int: ...


def _with_defaults(options: dict[str, Option]) -> _lifetime.Options:
    texts = dict(process.defaults)
    for name, value in options.items():
        if value is None:
            texts.pop(name, None)
        else:
            texts[name] = str(value).lower() if isinstance(value, bool) else str(value)
    _core.check_options(texts)
    return texts


def configure(**options: Option) -> None:
    """Sets runtime options, such as `memory="2GiB"` or `tile=512`, on every rank.

    They beat `TEGULA_<NAME>` in the environment, and None takes one back. Call it before making
    tensors: a change starts a new session, and tensors of the old one can no longer be used.
    """
    defaults = _with_defaults(options)
    if defaults != process.defaults:
        Session._require_none("configure")
        _lifetime.reconfigure(defaults)


def load_plugin(path: PathLike) -> None:
    """Loads a shared library on every rank, and calls its `extern "C" void tegula_register_ops()`.

    `apply_op` then finds its ops. As with `configure`, call it before making tensors.
    """
    library = Path(path).resolve()
    if library not in plugins:
        Session._require_none("load_plugin")
        _lifetime.reconfigure(process.defaults, str(library))
        plugins.add(library)


def synchronize() -> None:
    """Waits for all work so far, and raises an error that nobody waited for."""
    _core.synchronize()


def cancel() -> None:
    """Drops the work that has not started. Reading a value that was cut short is an error."""
    _core.cancel()


def current_device() -> str:
    """The kind of device on which the session's kernels run."""
    return _core.current_device()


def check_devices() -> None:
    """Runs known computations on every rank's device, and raises an error if one is wrong."""
    _core.check_devices()


def _raw_blocks(
    call: str, blocks: list[Block], dtype: DTypeLike | None
) -> tuple[DTypeLike, list[object]]:
    if dtype is None:
        if not blocks:
            raise InputError(f"{call}: a rank that has no block must give the dtype")
        dtype = blocks[0][1].dtype
    for _, array in blocks:
        if array.dtype != dtype or not array.dtype.isnative:
            raise InputError(f"{call}: a block holds {array.dtype}, not {dtype}")
    return dtype, [(start, array.shape, array.ctypes.data) for start, array in blocks]


class Session:
    """A session with options of its own, or on the ranks of an mpi4py communicator.

    Every rank that runs the script makes one, and rank 0 alone makes tensors. Use it in a `with`,
    at whose end the other ranks work until rank 0 is done. It ends the default session.
    """

    _open: Session | None = None

    def __init__(self, communicator: Communicator | int | None = None, **options: Option) -> None:
        self._require_none("Session")
        if communicator is not None and process.is_served:
            raise InputError(
                "Session: the other ranks are serving already; import mpi4py.MPI before tegula, "
                "or set TEGULA_SERVE=0"
            )
        if communicator is not None and not isinstance(communicator, int):
            communicator = communicator.py2f()
        _lifetime.open_session(_with_defaults(options), communicator)
        Session._open = self
        self.rank: int = process.rank
        self.ranks: int = process.ranks
        self.stats: dict[str, Any] = {}
        """On rank 0, once the session has ended: what `--stats` writes."""

    @staticmethod
    def _require_none(call: str) -> None:
        if Session._open is not None:
            raise InputError(f"{call}: a Session is open, and a process has one at a time")

    def finish(self) -> dict[str, Any]:
        """On rank 0: finishes pending work, and raises an error that nobody waited for.

        On the others: works until then. Gives the statistics, which only rank 0 has.
        """
        if Session._open is self:
            try:
                if self.rank == 0:
                    synchronize()
            finally:
                self._close()
        return self.stats

    def _close(self) -> None:
        Session._open = None
        self.stats = _lifetime.close_session()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.finish()
        elif Session._open is self:
            self._give_up(error)

    def _give_up(self, error: BaseException) -> None:
        if isinstance(error, SystemExit):
            process.failure_status = error.code if isinstance(error.code, int) else 1
        # Rank 0 may be waiting for this rank, which therefore must not wait for it.
        if self.rank != 0:
            Session._open = None
            return
        try:
            if isinstance(error, KeyboardInterrupt):
                cancel()
            _lifetime.wind_down(has_failed=True)
        finally:
            self._close()

    def _require_collective(self, call: str) -> None:
        if Session._open is not self:
            raise InputError(f"{call}: the session has ended")
        if process.is_served and process.has_peers:
            raise InputError(
                f"{call}: every rank must run the script; import mpi4py.MPI before tegula, or set "
                "TEGULA_SERVE=0"
            )

    def from_local(
        self, shape: Sequence[int], blocks: Iterable[Block], dtype: DTypeLike | None = None
    ) -> Tensor | None:
        """The tensor that all ranks' blocks cover exactly; None on ranks other than 0.

        Every rank calls it. A block is a pair of its start and a NumPy array.
        """
        self._require_collective("from_local")
        dense = [
            (start, array.copy() if not array.flags.c_contiguous else array)
            for start, array in blocks
        ]
        return _core.from_local(shape, *_raw_blocks("from_local", dense, dtype))

    def to_local(
        self, x: Tensor | None, blocks: Iterable[Block], dtype: DTypeLike | None = None
    ) -> None:
        """Fills each rank's blocks, which may overlap or leave gaps, from rank 0's `x`.

        Every rank calls it. A block is a pair of its start and a NumPy array.
        """
        self._require_collective("to_local")
        blocks = list(blocks)
        if not all(array.flags.c_contiguous and array.flags.writeable for _, array in blocks):
            raise InputError("to_local: a block's array must be contiguous and writable")
        if dtype is None and x is not None and not blocks:
            dtype = x.dtype
        _core.to_local(x, *_raw_blocks("to_local", blocks, dtype))
