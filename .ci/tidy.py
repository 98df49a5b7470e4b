"""Runs clang-tidy on a build folder's sources that have changed since they last passed.

Most of clang-tidy's time goes to library headers, so sources with equal flags are joined and
linted as one. A source that fails there is linted again alone, and only that verdict counts:
one file's private name may still meet another's.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from includes import reachable_from
from joining import kept_apart

MOST_JOINED = 20
MUST_STAND_ALONE = re.compile(
    r"HWY_TARGET_INCLUDE"  # It includes itself.
    r"|<lapacke\.h>"  # Its declarations conflict with BLIS's.
    r"|\bint (main|LLVMFuzzerTestOneInput)\("
)
LINT_FLAGS = (
    "-Wno-unknown-warning-option",
    "-ferror-limit=0",
    # Each SIMD target would only repeat the same findings.
    "-DHWY_COMPILE_ONLY_STATIC",
    # With no such bounds, the static analyser would take several times as long as the other checks.
    *("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=15000"),
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]


def sources_of(root: Path, build: Path) -> list[Source]:
    """What the build compiles, and the tests' own projects, which see installed headers only."""
    flags: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    folders = (root, root / "runtime", root / "runtime/include")
    for path in (root / "tests").rglob("*.cpp"):
        flags.setdefault(path, ("-std=c++20", *(f"-I{folder}" for folder in folders)))
    return [Source(path, flags[path]) for path in sorted(flags) if not path.is_relative_to(build)]


def batches_of(sources: list[Source]) -> list[list[Source]]:
    groups: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        alone = MUST_STAND_ALONE.search(source.path.read_text())
        groups[source if alone else source.flags].append(source)
    batches = [
        group[start : start + MOST_JOINED]
        for group in groups.values()
        for start in range(0, len(group), MOST_JOINED)
    ]
    return sorted(batches, key=len, reverse=True)


class Linter:
    def __init__(self, root: Path, cache: Path) -> None:
        self.root = root
        self.cache = cache
        version = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()[0]
        self.settings = repr((version, LINT_FLAGS, (root / ".clang-tidy").read_text()))
        cache.mkdir(parents=True, exist_ok=True)

    def stamp_of(self, source: Source) -> Path:
        """The file that says that the source has passed. Its name is alike in every clone."""
        flags = [flag.replace(str(self.root), "") for flag in source.flags]
        files = sorted(reachable_from(self.root, source.path))
        texts = [(str(file.relative_to(self.root)), file.read_text()) for file in files]
        return self.cache / hashlib.sha256(repr((self.settings, flags, texts)).encode()).hexdigest()

    def findings_in(self, path: Path, flags: tuple[str, ...]) -> str:
        config = f"--config-file={self.root / '.clang-tidy'}"
        command = ["clang-tidy", "--quiet", config, str(path), "--", *flags, *LINT_FLAGS]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return f"{done.stdout}{done.stderr}{path} failed\n" if done.returncode else ""

    def suspects_in(self, batch: list[Source]) -> list[Source]:
        """Lints the batch as one file, and returns the sources that may be why it failed."""
        texts = kept_apart([source.path.read_text() for source in batch])
        lines = [
            (source, line)
            for source, text in zip(batch, texts, strict=True)
            for line in text.splitlines()
        ]
        folders = tuple(f"-iquote{source.path.parent}" for source in batch)
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
            joined.writelines(f"{text}\n" for _, text in lines)
            joined.flush()
            findings = self.findings_in(Path(joined.name), batch[0].flags + folders)
        if not findings:
            return []
        numbers = re.findall(rf"{re.escape(joined.name)}:(\d+):\d+: error", findings)
        blamed = {lines[min(int(number), len(lines)) - 1][0] for number in numbers}
        return [source for source in batch if source in blamed] or batch

    def lint(self, batch: list[Source]) -> str:
        if len(batch) == 1:
            findings = self.findings_in(batch[0].path, batch[0].flags)
            if findings:
                return findings
        elif batch and (suspects := self.suspects_in(batch)):
            others = [source for source in batch if source not in suspects]
            return "".join(self.lint([source]) for source in suspects) + self.lint(others)
        for source in batch:
            self.stamp_of(source).touch()
        return ""

    def stale(self, sources: list[Source]) -> list[Source]:
        return [source for source in sources if not self.stamp_of(source).exists()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", help="lint only the sources under these")
    arguments = parser.parse_args()

    root = Path(__file__).resolve().parents[1]
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    linter = Linter(root, caches / "tegula/tidy")
    sources = [
        source
        for source in sources_of(root, arguments.build.resolve())
        if any(source.path.is_relative_to(path.resolve()) for path in arguments.paths or [root])
    ]
    stale = linter.stale(sources)
    print(f"clang-tidy: {len(stale)} of {len(sources)} sources have changed", flush=True)
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(linter.lint, batches_of(stale)):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
