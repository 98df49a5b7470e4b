import re
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "runtime/include/tegula"
NAME = r"[A-Za-z_]\w*"
NO_DECLARATION = r"\) |= |namespace|friend|enum|public|^template <[^>]*$"
KEYWORDS = {"const", "default", "delete", "noexcept", "operator", "override", "requires", "final"}


def without_comments(text):
    return re.sub(r'"[^"\n]*"|//.*|^#.*', "", text, flags=re.MULTILINE)


def public_names(text):
    """The types, functions, fields and enumerators that a header offers."""
    names = set()
    scopes = [True]  # For each open brace, whether what is declared inside is public.
    is_enum, depth, head = False, 0, ""
    for token in re.findall(rf"{NAME}|\S", without_comments(text)):
        depth += (token == "(") - (token == ")")
        last = re.search(rf"({NAME}) $", head)
        if depth > (token == "(") or token == ")":
            head += ") " if depth == 0 else ""
            continue
        declares = token in "({;=" or (is_enum and token in ",}")
        if all(scopes) and declares and last and not re.search(NO_DECLARATION, head):
            names.add(last[1])
        if token == "{":
            kind = re.match(rf"(?:template <.*?> )?(struct|class|enum class) ({NAME}) ", head)
            if kind and all(scopes):
                names.add(kind[2])
            is_enum = "enum" in head
            is_open = head.startswith("namespace") and "detail" not in head
            scopes.append(is_open or bool(kind and kind[1] != "class"))
        elif token == "}":
            scopes.pop()
            is_enum = False
        elif token == ":" and head.strip() in ("public", "protected", "private"):
            scopes[-1], head = head.strip() != "private", ""
            continue
        head = "" if token in "{};" else f"{head}{token} "
    return names - KEYWORDS


class PublicNames(unittest.TestCase):
    def test_the_reader_finds_what_is_public_and_nothing_else(self):
        header = """namespace tegula {
            namespace detail { void hidden(); }
            enum class Kind : int { one, two };
            struct Settings { int field{1}; };  // void comment();
            class Thing { int secret; public: int size(int axis) const { return inner(); }
                          private: void helper(); };
            Thing make(Settings settings = {});
        }"""
        expected = {"Kind", "one", "two", "Settings", "field", "Thing", "size", "make"}
        self.assertEqual(public_names(header), expected)

    def test_the_programs_use_every_public_name(self):
        text = "".join(without_comments(path.read_text()) for path in HERE.glob("*/*.?pp"))
        used = set(re.findall(NAME, text))
        unused = {path.name: public_names(path.read_text()) - used for path in HEADERS.iterdir()}
        self.assertEqual({name: sorted(left) for name, left in unused.items() if left}, {})


if __name__ == "__main__":
    unittest.main()
