"""ONNX's ops as a user meets them: through `tegula infer`, and as `onnx_op` in jobs."""

import re
from pathlib import Path

import numpy as np
from harness import CommandTest

STANDARD = Path("/usr/share/libonnx-testdata/data/node")
FIXTURES = Path(__file__).with_name("fixtures")
TYPES = {1: "f4", 2: "u1", 3: "i1", 6: "i4", 7: "i8", 9: "?", 10: "f2", 11: "f8"}


def read_tensor(path):
    """The name and the elements of a TensorProto that has raw data."""
    data, fields, shape = iter(path.read_bytes()), {}, []

    def number():
        byte = next(data)
        return byte if byte < 128 else byte - 128 + 128 * number()

    for key in data:
        value = number()
        fields[key // 8] = bytes(next(data) for _ in range(value)) if key % 8 else value
        shape += [value] * (key // 8 == 1)
    return fields[8].decode(), np.frombuffer(fields[9], TYPES[fields[2]]).reshape(shape)


class InferTest(CommandTest):
    def infer(self, model, inputs, *options, **expectations):
        words = []
        for number, (name, array) in enumerate(inputs.items()):
            np.save(self.folder / f"{number}.npy", array)
            words += ["--input", f"{name}={number}.npy"]
        return self.tegula("infer", model, *words, "--output-dir", "out", *options, **expectations)

    def expect_outputs(self, outputs, rtol, atol):
        for name, expected in outputs.items():
            path = self.folder / "out" / (re.sub(r"[^\w.-]", "_", name) + ".npy")
            found = np.load(path)
            path.unlink()
            with self.subTest(name):
                self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
                np.testing.assert_allclose(found, expected, rtol, atol, equal_nan=False)


class StandardCasesTest(InferTest):
    def run_case(self, name, **expectations):
        folder = STANDARD / f"test_{name}"
        inputs, outputs = (
            dict(map(read_tensor, folder.glob(f"*/{kind}_*.pb"))) for kind in ("input", "output")
        )
        return self.infer(folder / "model.onnx", inputs, **expectations), outputs

    def test_odd_types_and_shapes_and_inputs_that_give_shapes_come_through_files(self):
        for name in [
            "clip_example",
            "constant",
            "constantofshape_int_shape_zero",
            "max_float16",
            "range_float_type_positive_delta",
            "reduce_sum_empty_axes_input_noop_example",
            "reshape_allowzero_reordered",
            "resize_upsample_scales_cubic",
            "size",
            "slice_neg_steps",
            "top_k_smallest",
            "xor_bcast3v2d",
        ]:
            with self.subTest(name):
                self.expect_outputs(self.run_case(name)[1], 1e-3, 1e-7)

    def test_a_refusal_has_status_2_and_names_the_op(self):
        for name, op in [("roialign_aligned_true", "RoiAlign"), ("training_dropout", "Dropout")]:
            self.assertIn(op, self.run_case(name, status=2)[0].stderr)


class FixturesTest(InferTest):
    def check(self, pattern, count, *options, ranks=None):
        models = sorted(FIXTURES.glob(f"{pattern}.onnx"))
        self.assertEqual(len(models), count)
        for model in models:
            with self.subTest(model.name), np.load(model.with_suffix(".npz")) as arrays:
                inputs, outputs = (
                    {key.removeprefix(side): arrays[key] for key in arrays if key.startswith(side)}
                    for side in ("in.", "out.")
                )
                self.infer(model, inputs, *options, ranks=ranks)
                self.expect_outputs(outputs, 1e-4, 1e-5)

    def test_later_opsets_match_onnx_runtime(self):
        self.check("ops*", 4)

    def test_networks_from_both_exporters_match_pytorch(self):
        self.check("*_*", 6)

    def test_small_tiles_on_two_ranks_change_nothing(self):
        self.check("*[89]", 3, "--tile", 2, ranks=2)


class JobsTest(CommandTest):
    def test_gradients_agree_with_finite_differences(self):
        calls = [
            '"ConvTranspose", 11, x, x[:, :, :2, :3], strides=[2, 1], pads=[0, 1, 1, 0]',
            '"Conv", 11, x[None], x[None, :, :2, :2, :2], pads=[1, 0, 0, 0, 0, 1]',
            '"MaxPool", 12, x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]',
            '"AveragePool", 19, x, kernel_shape=[2, 2], dilations=[2, 1]',
            '"Pad", 18, x, [1, 2], x[0, 0, 0, 0], [2]',
            '"Pad", 18, x, [1, 2], None, [3], mode="reflect"',
            '"Resize", 19, x, None, None, [2, 2, 7, 3], mode="cubic"',
            '"GridSample", 20, x, x[..., :2]',
            '"GroupNormalization", 21, x, x[0, 0, 0, :2], x[1, 1, 1, :2], num_groups=1',
            '"LRN", 13, x, size=3, alpha=0.5',
            '"ScatterND", 18, x[0], [[1, 2], [0, 0], [1, 2]], x[1, 1, :3]',
            '"ScatterElements", 18, x[0, 0], [[1], [1]], x[1, 1, :2, :1], reduction="mul"',
            '"Gather", 13, x[0, 0], [[3, -1], [0, 0]]',
            '"Einsum", 12, x, x[0], equation="iijk,ljk->kl"',
            '"ReduceLogSumExp", 18, x, [1, 3]',
            '"Selu", 6, x',
            '"Pow", 15, x, 3.0',
            '"LSTM", 14, x[0], x[:1, 0], x[:1, 1, :, :1]',
        ]
        job = "p = normal([2, 2, 4, 5], seed=1)\nd = normal(p.shape, seed=2)\n"
        for call in calls:
            job += f"""
losses = []
for nudge in [-1e-6, 1e-6]:
    x = track(p + nudge * d)
    y = onnx_op({call})
    losses += [sum(y * normal(y.shape, seed=3))]
print(sum(grad(losses[1], x) * d), (losses[1] - losses[0]) / 2e-6)
"""
        lines = self.job(job, "--tile", 3).stdout.splitlines()
        for call, line in zip(calls, lines, strict=True):
            found, expected = map(float, line.split())
            self.assertAlmostEqual(found / expected, 1, 3, call)

    def test_the_top_few_of_a_long_axis_are_those_of_a_stable_sort(self):
        x = np.random.default_rng(1).normal(size=(1003, 4)).round(1) + 0
        x[-1, 0], x[5, 1], x[7, 2] = 9, np.nan, -np.inf
        np.save(self.folder / "x.npy", x)
        for largest in (0, 1):
            call = f'onnx_op("TopK", 11, load("x.npy"), [9], axis=0, largest={largest}, outputs=2)'
            self.job(f'save("top.npy", {call}[1])', "--tile", 100)
            expected = np.argsort(-x if largest else x, axis=0, kind="stable")[:9]
            np.testing.assert_array_equal(np.load(self.folder / "top.npy"), expected)

    def test_settings_that_make_no_sense_are_refused(self):
        for call, cause in [
            ('"Conv", 11, x, x, strides=[1]', "an entry for each spatial axis"),
            ('"MaxPool", 12, x, kernel_shape=[2, 9]', "does not fit length 4"),
            ('"Resize", 19, x, None, [1, 1, -1, 1]', "cannot be scaled by -1"),
            ('"Pad", 19, x, [0] * 8, mode="mirror"', "none of constant, reflect, edge, wrap"),
            ('"ScatterND", 18, x, [[0, 0, 4, 0]], [1.0]', "index 4 is out of range"),
            ('"Gather", 13, x[0, 0], [0, -5]', "-5"),
            ('"Einsum", 12, x, equation="ij->i"', "does not fit shape (1, 1, 4, 4)"),
        ]:
            with self.subTest(call):
                result = self.job(f"x = ones([1, 1, 4, 4])\nprint(onnx_op({call}))", status=2)
                self.assertIn(cause, result.stderr)
