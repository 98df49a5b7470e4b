"""Checks that the product's includes keep to the layers that CMakeLists.txt lists."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import Include, includes_of, sources_under

PRODUCT = ("kernels", "runtime", "launcher")
INSTALLED = "runtime/include/tegula"
UMBRELLA = "tegula.hpp"
TRANSPORT = "runtime/transport"
STANDARD_HEADER = re.compile(r"[a-z_]+")
MPI_HEADER = re.compile(r"(.*/)?mpi(\.h|\.hpp|-ext\.h)|boost/mpi/.*")


class Layers:
    """The layers' folders, lowest first, with the Python package and the command on top."""

    def __init__(self, root: Path) -> None:
        listing = (root / "CMakeLists.txt").read_text()
        names = re.findall(r"^tegula_layer\(\w+ ([\w/]+)", listing, re.MULTILINE)
        self.root = root
        self.folders = [root / name for name in [*names, "runtime/python", "launcher"]]

    def is_installed(self, file: Path) -> bool:
        return file.is_relative_to(self.root / INSTALLED)

    def level_of(self, file: Path) -> int | None:
        """An installed X.hpp is in the lowest layer with an X.cpp or a folder X."""
        for level, folder in enumerate(self.folders):
            if self.is_installed(file):
                if file.name == UMBRELLA:
                    return len(self.folders) - 1
                if (folder / f"{file.stem}.cpp").exists() or (folder / file.stem).is_dir():
                    return level
            elif file.is_relative_to(folder):
                return level
        return self.level_of_header_only(file) if self.is_installed(file) else None

    def level_of_header_only(self, file: Path) -> int:
        """A header that nothing implements is as high as the highest that it includes."""
        targets = [include.target for include in includes_of(self.root, file)]
        return max((self.level_of(target) or 0 for target in targets if target), default=0)

    def name_of(self, level: int) -> Path:
        return self.folders[level].relative_to(self.root)


def fault_in(layers: Layers, file: Path, level: int, include: Include) -> str | None:
    if layers.is_installed(file):
        is_standard = not include.target and STANDARD_HEADER.fullmatch(include.name)
        if not is_standard and not (include.target and layers.is_installed(include.target)):
            return "an installed header may include only standard and installed headers"
    if not include.target:
        if MPI_HEADER.fullmatch(include.name) and not file.is_relative_to(layers.root / TRANSPORT):
            return f"only {TRANSPORT} may include MPI"
        return None
    target_level = layers.level_of(include.target)
    if target_level is None:
        return "it is in no layer"
    if target_level > level:
        return f"{layers.name_of(level)} may not include the later {layers.name_of(target_level)}"
    return None


def faults(root: Path) -> Iterator[str]:
    layers = Layers(root)
    for file in (file for folder in PRODUCT for file in sources_under(root / folder)):
        name = file.relative_to(root)
        level = layers.level_of(file)
        if level is None:
            yield f"{name}: its folder is no layer in CMakeLists.txt"
            continue
        for include in includes_of(root, file):
            if fault := fault_in(layers, file, level, include):
                yield f"{name}:{include.line}: {include.name}: {fault}"


def main() -> int:
    found = list(faults(Path(__file__).resolve().parents[1]))
    print("\n".join(found) or "Every include keeps to the layers.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
