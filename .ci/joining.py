"""Renames the private names of C++ sources, so that the sources can be joined into one.

It goes by clang-format's layout and parses nothing, so the result may fail to compile.
"""

import re
from collections import Counter

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARED_NAME = re.compile(
    r"^(?!template|namespace|using namespace|using enum)"
    r"\w[^(={;\n]*?[ *&](\w+)(?: final)?(?:[(\[;]| ?\{| = | =$| : )",
    re.MULTILINE,
)


def private_names(text: str) -> set[str]:
    blocks = UNNAMED_NAMESPACE.findall(text)
    return {name for block in blocks for name in DECLARED_NAME.findall(block)}


def with_suffix(text: str, names: set[str], suffix: str) -> str:
    """Spares members, qualified names and the paths of includes."""
    for name in names:
        text = re.sub(rf'(?<![\w./"])(?<!->)(?<!::){name}(?![\w/"]|\.hpp)', name + suffix, text)
        # A constructor.
        text = re.sub(rf"\b({name}{suffix})::{name}\b", r"\1::\1", text)
    return text


def kept_apart(texts: list[str]) -> list[str]:
    names = [private_names(text) for text in texts]
    counts = Counter(name for own in names for name in own)
    # A type may also meet one of another source's headers. A function may overload one of its own.
    at_risk = {name for name, count in counts.items() if count > 1 or name[0].isupper()}
    return [
        with_suffix(text, own & at_risk, f"_in_{index}")
        for index, (text, own) in enumerate(zip(texts, names, strict=True))
    ]
