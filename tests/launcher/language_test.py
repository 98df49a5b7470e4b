"""On plain values a job prints what Python prints for the same text."""

import contextlib
import io
import itertools
import math
import random

from harness import CommandTest

NUMBERS = [0, 1, -1, 7, -3, 40, 2**53 + 1, -(2**62), True, 0.0, -0.0, 0.1, -2.5, 7.0, 1e300]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "==", "<", ">="]

PROGRAM = r'''
"""A docstring."""
print(1_000, 0x1F, 0o17, 0b101, 1., .5, 1e-7, 1E+16, 1e15, 1e999, 0.0001, 0.00001, 00, 5e-324)
print(-2 ** 2, 2 ** -1, 2 ** 3 ** 2, 7 - 2 - 1, 1 + 2 * 3 << 1 | 1, ~5 & 0xF ^ 2, - - 3, +True)
print(1 < 2 < 3, 1 < 2 > 5 < 1 / 0, 1 == 1.0 != 2, not 1 == 2, nan == nan, -inf < 0)
print(0 or "a", 1 or 1 / 0, [] and 1 / 0, 2 and None, 1 if "" else 2 if () else 3)
print(None is None, pi is not None, 2 in [1, 2], "bc" not in "abc", (1, 2) in [(1, 2)])
print('a\tb\\\'\"\x41\101\u00e9\U0001F600', r'\n\'', "a" 'b' """c"d""", 'x\
y', ['it\'s', "\"", "'\"", '\n\x01', ''])
print([1, [2.0, "a"], (), (3,), None, ...], [1] + [2] * 2, 2 * (1, 2), "ab" * -1, [] == ())
print([1, 2] < [1, 3], (1, 2) <= (1,), "a" < "b", [1, [2]] == [1.0, [2]])
s = "naïve"
print(len(s), s[2], s[::-1], s[-2:], list(s), tuple([1]), (1, 2, 3)[1:], [[1, 2]][0][-1])
print(int(-2.9), int(" -1_2 "), int(True), float("1e3"), float("-inf"), bool(0.0), str([1.5]))
print(round(2.5), round(-3.5), round(2.675, 2), round(1250, -2), round(1351.0, -2), round(7, 1))
print(abs(-3), abs(-0.0), abs(True), min(3, 1.0, 1), max([1, 5, 2]), max("a", "b"), min((2,)))
print(sum([1, 2.5]), sum(range(5), 10), sum([]), sum([[1], [2]], []), max(nan, 1), pi, e)
print(list(range(5, -5, -3)), list(range(0)), list(enumerate("ab", 1)), list(zip([1, 2], "xyz")))
print(round(pi, ndigits=2), sum([1], start=5))
n = 3
print(f"{n} {n + 0.5!r} {s!r:>9} {{}} {n=} {n = :03} {pi:{n + 4}.{n}f} {[1, 2][0]} {n != 2} {'}'}")
print(1, 2, sep="-", end="|\n"); print()
a, (b, c) = d = [1, (2, 3)]
a, b = b, a
a += 1; b **= 3; c //= 2; d += (4,); s *= 2
print(a, b, c, d, s)
sum = sum([a, b]); e = 1
print(sum + e)
for i, (p, q) in enumerate(zip(range(9), range(9, 0, -1))):
    if i == 1: continue
    elif p > q:
        break
    else:
        pass
    print(i, p,
          q)  # Brackets join lines.
for i in range(10 ** 18):
    if i: break
while n:
    n -= 1
    assert n < 3, "never"
print(i, n)
'''


def python_output(text):
    constants = {name: getattr(math, name) for name in ("nan", "inf", "pi", "e")}
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(text, constants)
    return output.getvalue()


def has_plain_result(expression):
    """Whether Python gives a result, and one that is real and fits 64 bits."""
    try:
        value = eval(expression, {"nan": math.nan, "inf": math.inf})
    except (ArithmeticError, TypeError, ValueError):
        return False
    return -(2**63) <= value < 2**63 if isinstance(value, int) else not isinstance(value, complex)


def random_block(chance, depth, in_loop):
    """Lines that assign and read a few strings, which show a value dropped or moved too soon."""
    for _ in range(chance.randint(1, 4)):
        a, b, c = chance.choices("abcd", k=3)
        test = f"len({a} + {b}) % {chance.randint(2, 3)} == 0"
        kinds = [
            f"{a} = ({b} + {c} + '{a}')[-7:]",
            f"{a}, {b} = {b}, '{chance.random():.2}'",
            f"{a} = {b} if {test} else {c}[len({c}) // 2:]",
            f"print({test} and {c})",
            *([f"if {test}: break", f"if {test}: continue"] * in_loop),
            *([f"if {test}:", f"for {a} in [{b}, 'i'][len({c}) % 3:]:", "while"] * (depth < 4)),
        ]
        line = chance.choice(kinds)
        if line == "while":
            yield f"n{depth} = 0"
            yield f"while n{depth} < len({a}) % 4 and n{depth} < 3:"
            yield f" n{depth} += 1"
        else:
            yield line
        is_branch = line == f"if {test}:"
        if line == "while" or line.endswith(":"):
            yield from (" " + s for s in random_block(chance, depth + 1, in_loop or not is_branch))
        if is_branch and chance.random() < 0.6:
            yield chance.choice(["else:", f"elif len({c}) > 3:"])
            yield from (" " + s for s in random_block(chance, depth + 1, in_loop))


class LikePython(CommandTest):
    def assert_same_output(self, text):
        self.assertEqual(self.job(text).stdout.splitlines(), python_output(text).splitlines())

    def assert_same_values(self, expressions):
        valid = [text for text in expressions if has_plain_result(text)]
        self.assertGreater(len(valid), 100)
        program = "\n".join(f"print([{text}])" for text in valid)
        lines = zip(
            self.job(program).stdout.splitlines(), python_output(program).splitlines(), strict=True
        )
        self.assertEqual(
            [(text, *pair) for text, pair in zip(valid, lines, strict=True) if pair[0] != pair[1]],
            [],
        )

    def test_a_tour_of_the_language(self):
        self.assert_same_output(PROGRAM)

    def test_every_operator_on_every_pair_of_numbers(self):
        self.assert_same_values(
            f"({a}) {op} ({b})"
            for a, op, b in itertools.product([*NUMBERS, math.inf, math.nan], OPERATORS, NUMBERS)
            if not (op in ("**", "<<") and b > 64)
        )

    def test_slices(self):
        bounds = ["", "0", "2", "-2", "9", "-9"]
        self.assert_same_values(
            f"[0, 1, 2, 3, 4][{start}:{stop}:{step}]"
            for start, stop, step in itertools.product(bounds, repeat=3)
        )

    def test_format_specs(self):
        values = [
            "0",
            "-1234567",
            "255",
            "True",
            "0.0",
            "-0.5",
            "100.0",
            "1234.5678",
            "1e-5",
            "1e22",
        ]
        values += ["inf", "nan", "'naïve'"]
        parts = [
            ["", "<", "*^", "="],
            ["", "+", " ", "#"],
            ["", "12", "012"],
            ["", ","],
            ["", ".0", ".3"],
        ]
        specs = ["".join(spec) for spec in itertools.product(*parts, ["", *"dxbefgG%s"])]
        self.assert_same_values(f'f"{{{value}:{spec}}}"' for value in values for spec in specs)

    def test_random_programs_keep_every_value_that_they_still_read(self):
        chance = random.Random(1)
        lines = []
        for _ in range(400):
            lines += ["a, b, c, d = 'A', 'BB', 'CCC', 'DDDD'", *random_block(chance, 0, False)]
            lines.append(f"print({chance.choice('abcd')})")
        self.assert_same_output("\n".join(lines))
