"""What goes to cuBLAS, cuSOLVER and cuDNN, beside NumPy and the CPU. It needs an NVIDIA GPU."""

import json

import numpy as np
from harness import CommandTest
from shipped_on_devices_test import BAND_PROBLEM

RANDOM = np.random.default_rng(1)
TOLERANCES = {"float64": 1e-9, "float32": 3e-3}


class Libraries(CommandTest):
    def evaluate(self, operands, expressions, *flags, device="cuda", ranks=None):
        """The expressions' values. Only the band problem may leave the GPU."""
        lines = []
        for name, value in operands.items():
            np.save(self.folder / f"{name}.npy", value)
            lines.append(f'{name} = track(load("{name}.npy"))')
        lines += [f'save("out{i}.npy", {text})' for i, text in enumerate(expressions)]
        flags = ["--device", device, "--stats", "stats.json", *flags]
        self.job("\n".join(lines), *flags, ranks=ranks)
        stats = json.loads((self.folder / "stats.json").read_text())
        with self.subTest(flags=flags):
            self.assertLessEqual(set(stats["cpu_fallbacks"]), BAND_PROBLEM)
        return [np.load(self.folder / f"out{i}.npy") for i in range(len(expressions))]

    def expect(self, operands, expected, dtype, *flags, limit=None):
        typed = {name: value.astype(dtype) for name, value in operands.items()}
        found = self.evaluate(typed, list(expected), *flags)
        for (text, wanted), value in zip(expected.items(), found, strict=True):
            with self.subTest(text, dtype=dtype, flags=flags):
                error = (limit or TOLERANCES[dtype]) * np.abs(wanted).max()
                np.testing.assert_allclose(value, wanted, rtol=0, atol=error, equal_nan=False)

    def test_factorisations_agree_with_numpy(self):
        for n, dtype, flags in [
            (300, "float64", []),
            (300, "float32", ["--tile", "128"]),
            (61, "float64", ["--tile", "4"]),
        ]:
            a, b = RANDOM.normal(size=(n, n)), RANDOM.normal(size=(n, 5))
            tall = RANDOM.normal(size=(3 * n + 1, n // 2))
            stack = RANDOM.normal(size=(3, 5, 5)) + 5 * np.eye(5)
            s = a @ a.T + n * np.eye(n)
            expected = {
                "cholesky(s)": np.linalg.cholesky(s),
                "solve(a, b)": np.linalg.solve(a, b),
                "solve_triangular(s, b, upper=True)": np.linalg.solve(np.triu(s), b),
                "slogdet(a)[0] * slogdet(a)[1]": np.prod(np.linalg.slogdet(a)),
                "take(lu(t)[1] @ lu(t)[2], argsort(to_device(lu(t)[0], 'cpu')), axis=0)": tall,
                "qr(t)[0] @ qr(t)[1]": tall,
                "abs(qr(t, mode='r'))": np.abs(np.linalg.qr(tall, mode="r")),
                "(eigh(s)[1] * eigh(s)[0]) @ eigh(s)[1].T": s,
                "(svd(a)[0] * svd(a)[1]) @ svd(a)[2]": a,
                "lstsq(t, t[:, :2] * 3)": 3 * np.eye(n // 2, 2),
                "inv(k)": np.linalg.inv(stack),
                "det(k)": np.linalg.det(stack),
                "1 + det(a * arange(a.shape[0]))": np.array(1),
            }
            self.expect({"a": a, "b": b, "s": s, "t": tall, "k": stack}, expected, dtype, *flags)

    def test_convolutions_and_their_gradients_agree_with_the_cpu(self):
        shapes = {"x": (3, 6, 13, 11), "w": (4, 6, 3, 3), "g": (9, 2, 2, 3), "b": (4,)}
        operands = {name: RANDOM.normal(size=shape) for name, shape in shapes.items()}
        expressions = []
        for call, weight in [
            ("conv2d(x, w, b, padding=1)", "w"),
            ("conv2d(x, w, stride=[2, 3], padding=[4, 0])", "w"),
            ("conv2d(x, g, stride=2, padding=1, dilation=[3, 2], groups=3)", "g"),
        ]:
            expressions += [call, *(f"grad(sum(square({call})), {by})" for by in ("x", weight))]
        wanted = self.evaluate(operands, expressions, device="cpu")
        expected = dict(zip(expressions, wanted, strict=True))
        self.expect(operands, expected, "float32")
        self.expect(operands, expected, "float64", "--tile", "5")

    def test_attention_and_its_gradients_agree_with_the_cpu(self):
        operands, expressions = {}, []
        for i, (queries, keys, width, value_width) in enumerate(
            [(64, 64, 32, 32), (5, 130, 7, 3), (200, 70, 64, 33), (129, 129, 8, 8), (300, 9, 4, 80)]
        ):
            lengths = {"q": (queries, width), "k": (keys, width), "v": (keys, value_width)}
            for name, (length, columns) in lengths.items():
                operands[f"{name}{i}"] = RANDOM.normal(size=(2, length, 3, columns))
            # The first query sees no key.
            operands[f"m{i}"] = RANDOM.normal(size=(2, 1, queries, keys))
            operands[f"m{i}"][:, :, 0] = operands[f"m{i}"][:, :, 1:, 2:-1] = -np.inf
            interleaved = ", ".join(f"permute_dims({name}{i}, [0, 2, 1, 3])" for name in lengths)
            apart = ", ".join(f"{name}{i}[:, :, 0]" for name in lengths)
            for arguments in [
                f"{interleaved}, is_causal=True",
                f"{interleaved}, attn_mask=stop_gradient(m{i})",
                apart,
            ]:
                call = f"scaled_dot_product_attention({arguments})"
                expressions += [call, *(f"grad(sum(sin({call})), {by}{i})" for by in lengths)]
        wanted = self.evaluate(operands, expressions, device="cpu")
        self.expect(operands, dict(zip(expressions, wanted, strict=True)), "float32", limit=2e-5)

    def test_large_tasks_that_overlap_wait_for_their_inputs(self):
        # Sums of whole numbers are exact, and each tile's tasks are large enough for a lane.
        text = """
a = keep(floor(uniform([8192, 8192], seed=1) * 3) - 1)
b = keep(a @ a.T + a)
c = keep(b * 2)
c = keep(a @ (c + b)) + c
v = floor(uniform([8192], seed=2) * 3) - 1
bv = a @ (v @ a) + a @ v
print(count_nonzero(c @ v != a @ (3 * bv) + 2 * bv), max(c) > 0)
"""
        for flags in ([], ["--device-memory", "1GiB"]):
            self.assertEqual(self.job(text, "--device", "cuda", *flags).stdout, "0 True\n")

    def test_a_stack_may_be_longer_than_a_grid_of_groups(self):
        a = RANDOM.normal(size=(70000, 2, 3))
        self.expect({"a": a}, {"a @ matrix_transpose(a)": a @ a.mT}, "float32")

    def test_products_round_no_more_than_their_type_or_the_request_says(self):
        a, b = RANDOM.integers(-128, 128, size=(2, 512, 512)).astype("float32") / 128
        fine = a + np.float32(2**-13)
        operands = {"a": a, "b": b, "fine": fine}
        halves = [
            f"astype(astype(a, '{dtype}') @ astype(b, '{dtype}'), 'float32')"
            for dtype in ("float16", "bfloat16")
        ]
        full, half, brain = self.evaluate(operands, ["fine @ b", *halves])
        (coarse,) = self.evaluate(operands, ["fine @ b"], "--tf32")
        exact = a.astype(float) @ b
        np.testing.assert_array_equal(half, exact.astype(np.float16))
        np.testing.assert_allclose(brain, exact, rtol=2**-8)
        self.assertLess(np.abs(full - fine.astype(float) @ b).max(), 1e-4)
        self.assertTrue(1e-3 < np.abs(coarse - full).max() < 0.1)

    def test_the_bits_are_the_same_at_any_rank_count(self):
        a = RANDOM.normal(size=(700, 700)).astype("float32")
        expressions = ["a @ a", "cholesky(a @ a.T + eye(700, dtype='float32'))", "inv(a)"]
        expressions += ["qr(a)[0]", "sum(exp(a), axis=0)"]
        alone = self.evaluate({"a": a}, expressions, "--tile", "256")
        shared = self.evaluate({"a": a}, expressions, "--tile", "256", ranks=3)
        for text, one, three in zip(expressions, alone, shared, strict=True):
            self.assertEqual(one.tobytes(), three.tobytes(), text)

    def test_a_bad_pivot_is_named(self):
        for expression, message in [
            ("cholesky(array([[1.0, 2], [2, 1]]))", "not positive definite: pivot 1 is -3"),
            ("cholesky(diag(250.0 - arange(300)) - 2 * eye(300))", "pivot 248 is 0"),
            ("inv(stack([eye(3), ones([3, 3])]))", "pivot 1 is 0, in matrix 1 of the stack"),
            ("inv(ones([300, 300]))", "singular: pivot 1 is 0"),
        ]:
            result = self.job(f"print({expression})", "--device", "cuda", status=1)
            self.assertIn(message, result.stderr)

    def test_a_hidden_gpu_is_refused(self):
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        result = self.job("print(1)", "--device", "cuda", status=2, environment=hidden)
        self.assertIn("CUDA_VISIBLE_DEVICES", result.stderr)
