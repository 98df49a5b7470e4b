"""`param`, and the `--set` words of the command line."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from tegula import _core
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


# Python deletes `__main__.__file__` before the exit.
@cache
def _survey_script() -> tuple[set[str], bool]:
    """The names that the script writes out for `param`, and whether it can have no others."""
    import ast

    nodes: list[ast.AST] = []
    with suppress(OSError, SyntaxError, ValueError):
        path = getattr(sys.modules["__main__"], "__file__", "")
        nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    names, is_job = set(), bool(nodes)
    for node in nodes:
        match node:
            case ast.Import() | ast.ImportFrom():
                is_job &= ast.unparse(node) == "from tegula import *"
            case ast.Call(func=ast.Name(id="param") | ast.Attribute(attr="param")):
                named = [keyword.value for keyword in node.keywords if keyword.arg == "name"]
                match [*named, *node.args]:
                    case [ast.Constant(value=str(name)), *_]:
                        names.add(name)
                    case _:
                        is_job = False
    return names, is_job


def _require_known(known: set[str]) -> None:
    for name in _given():
        if name not in known:
            hint = f"; it has {', '.join(sorted(known))}" if known else ""
            raise InputError(f"--set: {sys.argv[0]} has no param '{name}'{hint}")


def check_job() -> None:
    """Refuses an unknown name before any work, if the script is a job."""
    if _settings():
        names, is_job = _survey_script()
        if is_job:
            _require_known(names)


def status_at_exit() -> int:
    """Any other script may read a param up to its end."""
    try:
        if names_read and _settings():
            _require_known(names_read | _survey_script()[0])
    except InputError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0
