"""Tegula's exceptions. Each is also the built-in one that Python or NumPy would raise."""

import re

__all__ = [
    "ArgumentError",
    "CancelledError",
    "Error",
    "FailedError",
    "InputError",
    "LinAlgError",
    "MissingFileError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "StoppedError",
]


class Error(Exception):
    """The base of every error that Tegula reports."""

    exit_status = 1
    """The status with which a script ends on this error."""


class InputError(Error, ValueError):
    """The program, an option or a file is wrong."""

    exit_status = 2


class ArgumentError(InputError, TypeError):
    """An argument is of the wrong kind."""


class OutOfRangeError(InputError, IndexError):
    """An index, an axis or a label names nothing."""


class MissingFileError(InputError, FileNotFoundError):
    """A file or folder does not exist."""


class FailedError(Error, RuntimeError):
    """The work failed while it ran."""


class LinAlgError(FailedError, ValueError):
    """A matrix is singular, or is not positive definite."""


class OutOfMemoryError(FailedError, MemoryError):
    """The work does not fit the memory budget."""


class CancelledError(Error, RuntimeError):
    """The value's work was dropped, by `cancel` or by Ctrl-C."""


class StoppedError(Error):
    """Raise it when a stop was requested and a checkpoint is saved."""

    exit_status = 75


for name in __all__:
    globals()[name].__module__ = "tegula"

# In the order of C++'s `ErrorKind`.
KINDS = (InputError, FailedError, CancelledError, StoppedError)
# C++ tells these apart by their words alone.
FINER_KINDS = (
    (MissingFileError, r"no such file"),
    (OutOfRangeError, r"^getitem: | is out of range for "),
    (ArgumentError, r"' must be (a |True or False).*, not |: there is no argument '"),
    (LinAlgError, r"the matrix is (singular|not positive definite)"),
    (OutOfMemoryError, r"out of (device )?memory|has no memory"),
)


def from_native(kind: int, message: str) -> Error:
    for finer, words in FINER_KINDS:
        if issubclass(finer, KINDS[kind]) and re.search(words, message):
            return finer(message)
    return KINDS[kind](message)
