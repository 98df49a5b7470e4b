"""When this process's session starts and ends, and what the ranks other than 0 do meanwhile.

A process is in one of three situations:

- Alone, it starts a session when a tensor first needs one.
- Under a launcher, all ranks start one at the import. Only rank 0 goes on with the script, so to
  change options or load a plug-in it has every rank end that session and start another.
- Under a launcher and not serving, every rank runs the script, which makes a `Session`.
"""

import atexit
import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from tegula import _core, _params
from tegula._errors import Error, InputError

Options = dict[str, str]
Stats = dict[str, Any]


class Process:
    is_launched = False
    """It is a rank of a launcher's, and no child of one."""
    has_peers = False
    is_served = False
    """Its peers serve it, and run no script."""
    has_ended = False
    rank = 0
    ranks = 1
    options: Options = {}
    """Those of the session that is running."""
    defaults: Options = {}
    failure_status = 0
    """Set by `sys.exit` within a `Session`, since `atexit` is not told."""


process = Process()


class LateMpiWarning:
    """A finder that finds nothing. It may be a library that imports mpi4py, so it only warns."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "mpi4py.MPI":
            warnings.warn(
                "the other ranks are serving Tegula, and will never answer this script's MPI "
                "calls; import mpi4py.MPI before tegula, or set TEGULA_SERVE=0",
                RuntimeWarning,
                stacklevel=2,
            )


def begin() -> None:
    atexit.register(_at_exit)
    os.register_at_fork(after_in_child=_core.note_fork)
    launch = _core.launch()
    if launch is not None:
        # Children inherit the launcher's variables, and would each wait for the other ranks.
        os.environ["TEGULA_LAUNCHER"] = "none"
        if not _is_multiprocessing_child():
            _join(*launch)
    _params.check_job()


def _is_multiprocessing_child() -> bool:
    module = sys.modules.get("multiprocessing")
    return module is not None and module.current_process().name != "MainProcess"


def _join(rank: int, copies: int) -> None:
    process.is_launched = True
    process.has_peers = copies != 1
    if "mpi4py.MPI" in sys.modules or os.environ.get("TEGULA_SERVE") in ("0", "false"):
        return
    if rank != 0:
        _serve()
    process.is_served = True
    if process.has_peers:
        sys.meta_path.insert(0, LateMpiWarning())
    _start({})


def _serve() -> NoReturn:
    """Rank 0 reports the errors, and its status is the job's."""
    with suppress(Error):
        _start({})
    while _core.is_running():
        order = _core.broadcast("")
        try:
            if order is None:
                _core.finish()
            else:
                _restart(*json.loads(order))
        except Error as error:
            if not _core.is_running():
                print(f"rank {process.rank}: {error.__context__ or error}", file=sys.stderr)
    _flush()
    _core.exit()


@contextmanager
def _seeing_launcher() -> Iterator[None]:
    hidden = os.environ.pop("TEGULA_LAUNCHER", None) if process.is_launched else None
    try:
        yield
    finally:
        if hidden is not None:
            os.environ["TEGULA_LAUNCHER"] = hidden


def _start(options: Options, communicator: int | None = None) -> None:
    with _seeing_launcher():
        process.rank, process.ranks = _core.start(options, communicator)
    process.options = options


def _finish() -> Stats:
    return {"per_rank": [], **json.loads(_core.finish())}


def _restart(options: Options, plugin: str | None) -> Stats:
    """Every rank does this. Bad options leave a session with the former ones."""
    try:
        stats = _finish()
        if plugin is not None:
            _core.load_plugin(plugin)
        return stats
    finally:
        try:
            _start(options)
        except Error:
            _start(process.options)
            raise


def _order_restart(options: Options, plugin: str | None = None) -> Stats:
    _core.broadcast(json.dumps([options, plugin]))
    return _restart(options, plugin)


def start_default() -> None:
    """The extension calls this when a tensor needs a session, and none is running."""
    if process.is_served or process.has_ended:
        raise InputError("the session has ended, and no other can start")
    if process.has_peers:
        raise InputError(
            "no session is running: with mpi4py or TEGULA_SERVE=0 every rank runs the script, "
            "and each must make a tegula.Session"
        )
    if _is_multiprocessing_child():
        from multiprocessing.util import Finalize

        # A forked one ends without `atexit`, and its saves would be lost.
        Finalize(None, _at_exit, exitpriority=0)
    _start(process.defaults)


def wind_down(*, has_failed: bool) -> None:
    """Finishes the work that has started, or after a failure the saves alone. Drops the rest."""
    if not _core.is_running() or process.rank != 0:
        return
    try:
        if has_failed:
            _core.wait_for_saves()
        else:
            _core.wait_for_started()
    finally:
        _core.cancel()


def reconfigure(defaults: Options, plugin: str | None = None) -> None:
    wind_down(has_failed=False)
    if process.is_served:
        _order_restart(defaults, plugin)
    else:
        if _core.is_running():
            _finish()
        if plugin is not None:
            _core.load_plugin(plugin)
    process.defaults = defaults


def open_session(options: Options, communicator: int | None) -> None:
    wind_down(has_failed=False)
    if process.is_served:
        _order_restart(options)
        return
    if _core.is_running():
        _finish()
    _start(options, communicator)


def close_session() -> Stats:
    return _order_restart(process.defaults) if process.is_served else _finish()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _uncaught_exception() -> BaseException | None:
    """Test runners set `sys.last_value` too, for exceptions that they have caught."""
    traceback = getattr(sys, "last_traceback", None)
    return sys.last_value if traceback and traceback.tb_frame.f_back is None else None


def _end_session(*, has_failed: bool, is_interrupted: bool) -> int:
    """Gives the exit status for an error that nobody has waited for."""
    status = 0

    def finish() -> None:
        if _core.is_running():
            _core.finish()

    def stop() -> None:
        if is_interrupted and _core.is_running() and process.rank == 0:
            _core.cancel()
        wind_down(has_failed=has_failed)

    for step in (stop, finish):
        try:
            step()
        except Error as error:
            print(f"tegula: {error}", file=sys.stderr)
            status = status or error.exit_status
        except KeyboardInterrupt:
            print("tegula: interrupted; unfinished work is lost", file=sys.stderr)
            status = 130
    return status


def _at_exit() -> None:
    if _core.has_inherited_session() or process.has_ended:
        return
    process.has_ended = True
    failure = _uncaught_exception()
    failure_status = failure.exit_status if isinstance(failure, Error) else int(failure is not None)
    failure_status = failure_status or process.failure_status
    # Peers that run the script may be waiting for this rank, and only the launcher can end them.
    must_abort = failure_status != 0 and process.has_peers and not process.is_served
    status = 0
    if process.rank == 0 or not must_abort:
        # No daemon thread may use tensors from here on.
        _core.keep_turn()
        status = _end_session(
            has_failed=failure_status != 0, is_interrupted=isinstance(failure, KeyboardInterrupt)
        )
    if must_abort and not hasattr(sys, "ps1"):
        _flush()
        os._exit(failure_status)
    if failure is not None:
        _core.replace_exit_status(1, failure_status)
    else:
        _core.replace_exit_status(0, status or _params.status_at_exit())
