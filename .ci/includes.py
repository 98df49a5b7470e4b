"""Reads the #include lines of the project's C++ files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SUFFIXES = (".cpp", ".hpp")
SEARCHED_FOLDERS = (".", "runtime", "runtime/include", "tests")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


@dataclass(frozen=True)
class Include:
    line: int
    name: str
    target: Path | None
    """The project's file that it names; None for an outside header."""


def sources_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)


def includes_of(root: Path, file: Path) -> Iterator[Include]:
    folders = [file.parent, *(root / folder for folder in SEARCHED_FOLDERS)]
    for line, text in enumerate(file.read_text().splitlines(), start=1):
        if match := INCLUDE.match(text):
            candidates = (folder / match[1] for folder in folders)
            target = next((path.resolve() for path in candidates if path.is_file()), None)
            yield Include(line, match[1], target)


def reachable_from(root: Path, file: Path) -> set[Path]:
    """The file and every project file that it includes, directly or not."""
    reached = {file}
    pending = [file]
    while pending:
        for include in includes_of(root, pending.pop()):
            if include.target and include.target not in reached:
                reached.add(include.target)
                pending.append(include.target)
    return reached
