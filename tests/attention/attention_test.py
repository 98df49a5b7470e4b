"""Norms, embeddings and attention against PyTorch's results, and the transformer example."""

import math
import os
import re
from pathlib import Path

import numpy as np
from cases import CASES, SDPA, SPLIT
from harness import MPIRUN, ROOT, CommandTest
from safetensors.numpy import load_file

FIXTURE = Path(__file__).with_name("pytorch.safetensors")
EXAMPLE = os.environ.get("EXAMPLE_UNDER_TEST", ROOT / "build/bin/example_char_transformer")


def attention_in_numpy(q, k, v, mask, seed):
    """The result and the gradients of q, k and v."""
    scale = q.shape[-1] ** -0.5
    weights = np.exp(q @ k.mT * scale + mask)
    weights /= weights.sum(-1, keepdims=True)
    slopes = seed @ v.mT
    slopes = weights * (slopes - (weights * slopes).sum(-1, keepdims=True)) * scale
    return weights @ v, slopes @ k, slopes.mT @ q, weights.mT @ seed


class OpsTest(CommandTest):
    def results(self, *options, dtype="float64", cut="{}", ranks=None):
        """What the fixture holds of each case, as the command computes it."""

        def stored(name):
            return f"load('{FIXTURE}', name='{name}')"

        lines = [f"{name} = {stored(name)}" for name in ("indices", "allowed", "padding")]
        names = []
        for case, (expression, shapes) in CASES.items():
            for name, shape in shapes.items():
                value = cut.format(stored(f"{case}.{name}"), [1, *shape[1:]])
                lines.append(f"{name} = track(keep(astype({value}, '{dtype}')))")
            lines.append(f"result = {expression}")
            slopes = [f"d{name}" for name in shapes]
            loss = f"sum(result * {stored(case + '.seed')})"
            lines.append(f"{', '.join(slopes)}, = grad({loss}, [{', '.join(shapes)}])")
            for name in ["result", *slopes]:
                lines.append(f"save('{case}.{name}.npy', {name})")
                names.append(f"{case}.{name}")
        self.job("\n".join(lines), *options, ranks=ranks)
        return {name: np.load(self.folder / f"{name}.npy") for name in names}

    def assert_like_pytorch(self, results, dtype=np.float64, tolerance=1e-11):
        expected = load_file(FIXTURE)
        for name, actual in results.items():
            self.assertEqual((actual.dtype, actual.shape), (dtype, expected[name].shape), name)
            np.testing.assert_allclose(
                actual, expected[name], tolerance, tolerance, equal_nan=False, err_msg=name
            )

    def test_results_and_gradients_are_pytorchs_in_any_tiles(self):
        for options in ([], ["--tile", 1], ["--tile", 3], ["--tile", 5]):
            with self.subTest(options):
                self.assert_like_pytorch(self.results(*options))

    def test_narrower_types_stay_what_they_are(self):
        self.assert_like_pytorch(self.results(dtype="float32"), np.float32, 2e-5)
        self.assert_like_pytorch(self.results(dtype="float16"), np.float16, 3e-2)

    def test_shards_give_the_same_bits_on_three_ranks(self):
        alone = self.results(cut="retile({}, {})")
        self.assert_like_pytorch(alone)
        for name, spread in self.results(cut="retile({}, {})", ranks=3).items():
            self.assertEqual(spread.tobytes(), alone[name].tobytes(), name)

    def test_attention_over_several_blocks_of_queries_is_numpys(self):
        chance = np.random.default_rng(1)
        for queries, keys, dtype, tolerance in (
            (70, 41, "float32", 2e-5),
            (139, 150, "float64", 1e-11),
        ):
            shapes = {"q": (queries, 3, 37), "k": (keys, 3, 37), "v": (keys, 3, 18)}
            shapes |= {"m": (3, queries, keys), "seed": (3, queries, 18)}
            given = {name: chance.normal(size=(2, *shape)) for name, shape in shapes.items()}
            lines = []
            for name, array in given.items():
                np.save(self.folder / f"{name}.npy", array.astype(dtype))
                value = f"retile(load('{name}.npy'), {[1, *shapes[name]]})"
                lines.append(f"{name} = track({value})" if name in "qkv" else f"{name} = {value}")
            lines.append(f"y = {SDPA}({SPLIT}, attn_mask=m, is_causal=True)")
            lines.append("dq, dk, dv = grad(sum(y * seed), [q, k, v])")
            lines += [f"save('{name}.npy', {name})" for name in ("y", "dq", "dk", "dv")]
            self.job("\n".join(lines))
            mask = np.where(np.tri(queries, keys, dtype=bool), given["m"], -np.inf)
            heads = [given[name].swapaxes(1, 2) for name in "qkv"]
            result, *slopes = attention_in_numpy(*heads, mask, given["seed"])
            expected = [result, *(slope.swapaxes(1, 2) for slope in slopes)]
            for name, wanted in zip(("y", "dq", "dk", "dv"), expected, strict=True):
                actual = np.load(self.folder / f"{name}.npy")
                np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=name)

    def test_gelu_in_float32_keeps_its_digits_on_the_far_side(self):
        x = np.linspace(-12.5, 15, 5001, dtype=np.float32)
        np.save(self.folder / "x.npy", x)
        self.job("""
x = track(load("x.npy"))
save("y.npy", gelu(x))
save("slope.npy", grad(sum(gelu(x)), x))
odd = gelu(array([nan, inf, -1e30, 1e30], dtype="float32"))
assert isnan(odd[0]) and odd[1] == inf and odd[2] == 0 and odd[3] > 9e29
""")
        x = x.astype(float)
        below = np.vectorize(math.erfc)(-x / 2**0.5) / 2
        excess = x * np.exp(-x * x / 2) / math.tau**0.5
        # An error of one unit in x moves the tail by x² units.
        tolerance = 1e-7 * (6 + np.minimum(x, 0) ** 2)
        y, slope = (np.load(self.folder / f"{name}.npy") for name in ("y", "slope"))
        self.assertTrue(np.all(abs(y - x * below) <= tolerance * abs(x) * below))
        self.assertTrue(np.all(abs(slope - below - excess) <= tolerance * (below + abs(excess))))

    def test_empty_axes_nans_and_dropout(self):
        self.job(f"""
assert layer_norm(ones([0, 4]), 4).shape == (0, 4) and rms_norm(ones([3, 0]), 0).shape == (3, 0)
w = track(ones([3, 2]))
assert all(grad(sum(embedding(zeros([0, 5], dtype="int32"), w)), w) == 0)
assert all({SDPA}(ones([2, 3]), ones([0, 3]), ones([0, 4])) == zeros([2, 4]))
y = {SDPA}(array([[nan], [1.0]]), ones([3, 1]), ones([3, 1]))
assert isnan(y[0, 0]) and abs(y[1, 0] - 1) < 1e-15
assert abs(layer_norm(array([1e9, 1e9 + 2]), 2, eps=0)[1] - 1) < 1e-15
y = {SDPA}(ones([100, 1]), ones([4, 1]), eye(4), dropout_p=0.5, dropout_key=array([7]))
assert all((y == 0) | (y == 0.5)) and 150 < sum(y == 0) < 250
""")

    def test_a_compiled_job_takes_any_batch(self):
        (self.folder / "model.tg").write_text(f"""
w = track(normal([9, 4], seed=1))
x = layer_norm(embedding(feed("tokens", [-1, 6], dtype="int64"), w), 4)
y = rms_norm({SDPA}(x, x, x, is_causal=True), 4)
target("y", y)
target("slope", grad(sum(y[:, :, 0]), w))
""")
        self.tegula("compile", "model.tg", "-o", "model.tgpkg")
        tokens = np.random.default_rng(2).integers(9, size=(5, 6))
        found = []
        for part in (tokens, tokens[:1], tokens[1:]):
            np.save(self.folder / "tokens.npy", part)
            self.tegula("infer", "model.tgpkg", "--input", "tokens=tokens.npy", "--output-dir", "o")
            found.append([np.load(self.folder / f"o/{name}.npy") for name in ("y", "slope")])
        (whole, slope), (first, first_slope), (rest, rest_slope) = found
        np.testing.assert_allclose(np.concat([first, rest]), whole, 1e-12, equal_nan=False)
        np.testing.assert_allclose(first_slope + rest_slope, slope, 0, 1e-11, equal_nan=False)

    def test_errors_name_the_op_and_what_is_wrong(self):
        x = "ones([2, 3])"
        for expression, message in {
            f"embedding(array([0, 2]), {x})": "embedding: index 2 is out of range",
            f"embedding(array([-1]), {x})": "embedding: index -1 is out of range",
            f"embedding({x}, {x})": "embedding: it takes integer indices",
            f"cross_entropy({x}, array([0, 3]))": "cross_entropy: label 3 is out of range",
            f"layer_norm({x}, 2)": "layer_norm: normalized_shape (2,) must be",
            f"rms_norm({x}, 3, ones(2))": "rms_norm: the weight has shape (2,)",
            f"{SDPA}({x}, {x}.T, {x})": "key (3, 2) and value (2, 3) do not fit",
            f"{SDPA}({x}, {x}, {x}, attn_mask={x})": "(2, 3) does not broadcast",
            f"{SDPA}({x}, {x}, {x}, dropout_p=0.1)": "needs a dropout_key",
        }.items():
            with self.subTest(expression):
                self.assertIn(message, self.job(f"print({expression})", status=2).stderr)


class ExampleTest(CommandTest):
    SMALL = ("--width", 32, "--layers", 1, "--context", 16, "--batch", 32)

    def test_it_learns_a_text_by_heart_and_alike_on_two_ranks(self):
        # Which letter follows a `t` or an `o` depends on those before it.
        line = "to be or not to be, that is the question. "
        (self.folder / "text.txt").write_text(line * 20)
        words = [EXAMPLE, "--text", "text.txt", "--steps", 300, "--sample", 60, *self.SMALL]
        output = self.launch(words).stdout
        self.assertIn(output.splitlines()[-1][-40:], line * 2)
        self.assertEqual(self.launch([*MPIRUN, "-np", 2, *words]).stdout, output)

    def test_it_learns_the_text_that_it_makes(self):
        output = self.launch([EXAMPLE, "--steps", 200, "--sample", 0, *self.SMALL]).stdout
        self.assertLess(float(re.findall(r"loss (\S+)", output)[-1]), 1.0)

    def test_it_refuses_a_missing_or_short_text_and_bad_flags(self):
        (self.folder / "short.txt").write_text("abc")
        for words in (
            ["--text", "none.txt"],
            ["--text", "short.txt"],
            ["--steps", "many"],
            ["--x"],
        ):
            self.assertIn(words[-1], self.launch([EXAMPLE, *words], status=2).stderr)
