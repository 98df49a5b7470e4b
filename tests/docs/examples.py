"""Finds the examples in the README and the docs. As a script, it writes those in C++ to a file."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    line: int
    language: str
    text: str


def name_of(page: Path) -> str:
    return page.stem.lower().replace("-", "_")


def examples_of(page: Path) -> list[Example]:
    """Every block that names a language, unless a comment before it says why it cannot run."""
    text = page.read_text(encoding="utf-8")
    return [
        Example(text.count("\n", 0, block.start(3)) + 1, block[2], block[3])
        for block in BLOCK.finditer(text)
        if block[2] and not block[1]
    ]


def cpp_of(page: Path) -> str:
    """A page's examples follow each other in one function, amid the page's surroundings."""
    name = name_of(page)
    includes, programs, fragments = [], [], []
    for example in examples_of(page):
        if example.language == "cpp":
            includes += re.findall(r"^#include .*\n", example.text, re.MULTILINE)
            code = re.sub(r"^#include .*", "", example.text, flags=re.MULTILINE)
            placed = f'#line {example.line} "{page.relative_to(ROOT)}"\n{code}'
            (programs if "int main(" in code else fragments).append(placed)
    text = "".join(includes)
    for number, program in enumerate(programs):
        space = f"{name}_program{number}"
        text += f"namespace {space} {{\n{program}"
        text += f'const docs::Entry entry("{name}", [] {{ return main(0, nullptr); }});\n}}\n'
    if fragments:
        body = "".join(f"{{\n{fragment}" for fragment in fragments) + "}" * len(fragments)
        text += f"namespace docs {{\nstruct {name}_page : {name}_surroundings {{\n"
        text += f"int follow() {{\n{body} finish(); return 0; }}\n}};\n"
        text += (
            f'const Entry {name}_entry("{name}", [] {{ return {name}_page().follow(); }});\n}}\n'
        )
    return text


if __name__ == "__main__":
    source = '#include "tests/docs/surroundings.hpp"\n' + "".join(map(cpp_of, PAGES))
    Path(sys.argv[1]).write_text(source, encoding="utf-8")
