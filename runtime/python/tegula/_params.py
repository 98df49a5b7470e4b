"""`param`, and the `--set` words of the command line."""

import sys
from typing import Any

from tegula import _core, _jobs
from tegula._errors import InputError

__all__ = ["param"]

NO_DEFAULT: Any = object()
names_read: set[str] = set()


def _settings() -> list[str]:
    words = getattr(sys, "argv", [])[1:]
    apart = [word for flag, word in zip(words, [*words[1:], ""], strict=False) if flag == "--set"]
    return apart + [word.removeprefix("--set=") for word in words if word.startswith("--set=")]


def _given() -> dict[str, str]:
    given = {}
    for setting in _settings():
        name, equals, text = setting.partition("=")
        if not name or not equals:
            raise InputError(f"--set: expected NAME=VALUE, not '{setting}'")
        given[name] = text
    return given


def param(name: str, default: Any = NO_DEFAULT) -> Any:
    """The value given with `--set NAME=VALUE` on the script's command line, or else the default.

    As in a job, the default says how the text is read.
    """
    names_read.add(name)
    text = _given().get(name)
    if text is not None:
        like = default if isinstance(default, str | int | float) else None
        return _core.param_value(name, text, like)
    if default is NO_DEFAULT:
        raise InputError(f"param: '{name}' has no default, so give it with --set {name}=VALUE")
    return default


def check_job() -> None:
    """Refuses an unknown name before any work, if the script is a job."""
    # A script that is no job may have its own use for a `--set` of another form.
    _jobs.recognise(dict(setting.partition("=")[::2] for setting in _settings()))


def status_at_exit() -> int:
    """Any other script may read a param up to its end, or in a branch that it has not taken."""
    if not names_read:
        return 0
    for name in (setting.partition("=")[0] for setting in _settings()):
        is_written_out = any(f"{quote}{name}{quote}" in _jobs.script.text for quote in "'\"")
        if name not in names_read and not is_written_out:
            print(f"--set: {sys.argv[0]} has no param '{name}'", file=sys.stderr)
            return InputError.exit_status
    return 0
