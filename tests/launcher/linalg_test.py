"""Cholesky, LU and what builds on them, by LAPACK's scaled residuals and against NumPy."""

import itertools
import json

import numpy as np
import scipy.linalg
from harness import ROOT, CommandTest

CHANCE = np.random.default_rng(5)
# LAPACK's own tests pass a scaled residual under 30.
THRESHOLD = 30
TILINGS = (["--tile", 1], ["--tile", 3], ["--tile", 10], [])


def conditioned(n, condition, symmetric=False):
    left, right = (np.linalg.qr(CHANCE.normal(size=(n, n)))[0] for _ in range(2))
    a = left * np.geomspace(1, 1 / condition, n) @ (left if symmetric else right).T
    return (a + a.T) / 2 if symmetric else a


def size(a):
    return np.linalg.norm(np.asarray(a, np.float64), 1)


def sizes_for(tiling):
    """Ragged, and large enough for several rounds of the tournament where tiles are given."""
    return {1: (1, 19), 3: (2, 12, 56), 10: (61,)}[tiling[1]] if tiling else (7, 300, 531)


class LinalgTest(CommandTest):
    def compute(self, cases, *options, ranks=None):
        """For each (expression, operands), the list of the arrays in the expression's tuple."""
        lines = []
        for number, (expression, operands) in enumerate(cases):
            for name, array in operands.items():
                np.save(self.folder / f"{name}{number}.npy", array)
                # Unlike a load, a kept value cannot make up for a read that a rule has not counted.
                lines.append(f"{name} = keep(load('{name}{number}.npy'))")
            lines += ["i = 0", f"for part in {expression}:"]
            lines += [f"    save(f'out{number}_{{i}}.npy', part)", "    i += 1"]
        for old in self.folder.glob("out*.npy"):
            old.unlink()
        self.job("\n".join(lines), *options, ranks=ranks)
        return [
            [np.load(path) for path in sorted(self.folder.glob(f"out{number}_*.npy"))]
            for number in range(len(cases))
        ]

    def assert_small(self, residual, scale, like):
        ratio = size(residual) / (scale * max(like.shape) * np.finfo(like.dtype).eps)
        self.assertLess(ratio, THRESHOLD, f"for {like.dtype} {like.shape}")

    def assert_like_numpy(self, expressions, operands, *options, **tolerances):
        names = {name: getattr(np.linalg, name) for name in np.linalg.__all__} | {"inf": np.inf}
        results = self.compute([(f"[{text}]", operands) for text in expressions], *options)
        for text, (actual,) in zip(expressions, results, strict=True):
            with self.subTest(text, options=options):
                expected = np.asarray(eval(text, names | operands))
                rtol = 1e-4 if expected.dtype == np.float32 else 1e-10
                limits = {"rtol": rtol, "atol": rtol / 100, "equal_nan": False} | tolerances
                np.testing.assert_allclose(actual, expected, strict=True, **limits)


class Factors(LinalgTest):
    def test_cholesky_has_small_residuals_and_reads_one_triangle(self):
        for tiling in TILINGS:
            matrices = [
                conditioned(n, condition, symmetric=True).astype(dtype)
                for n in sizes_for(tiling)
                for dtype, condition in (("float64", 1e12), ("float32", 1e4))
            ]
            expression = "[cholesky(h), linalg.cholesky(h.T, upper=True)]"
            halves = [np.where(np.tri(len(a), dtype=bool), a, np.nan) for a in matrices]
            results = self.compute([(expression, {"h": h}) for h in halves], *tiling)
            for a, (low, up) in zip(matrices, results, strict=True):
                np.testing.assert_array_equal(low, np.tril(low), strict=True)
                np.testing.assert_array_equal(low, up.T)
                self.assertEqual(low.dtype, a.dtype)
                self.assert_small(low @ low.T - a, size(a), a)

    def test_lu_has_small_residuals_for_any_shape_and_a_zero_leading_tile(self):
        for tiling in TILINGS:
            n = sizes_for(tiling)[-1]
            hollow = CHANCE.normal(size=(n, n))
            hollow[: n // 2, : n // 2] = 0
            matrices = [conditioned(n, 1e12) for n in sizes_for(tiling)] + [hollow]
            matrices += [np.eye(n)[::-1], conditioned(n, 100).astype("float32")]
            shapes = [(n, n // 2 + 1), (n // 2 + 1, n), (n, 1), (1, n), (n if tiling else 9000, 8)]
            matrices += [CHANCE.normal(size=shape) for shape in shapes]
            results = self.compute([("lu(a)", {"a": a}) for a in matrices], *tiling)
            for a, (perm, low, up) in zip(matrices, results, strict=True):
                np.testing.assert_array_equal(np.sort(perm), np.arange(len(a)), strict=True)
                np.testing.assert_array_equal(np.triu(low), np.eye(len(a), min(a.shape)))
                np.testing.assert_array_equal(up, np.triu(up))
                self.assertLess(np.abs(low).max(), 10)
                self.assert_small(low @ up - a[perm], size(a), a)

    def test_solutions_and_inverses_have_small_residuals(self):
        expression = """[solve(a, b), solve(a, b[:, 0]), inv(a), solve_triangular(t, b),
            solve_triangular(t, b, upper=True), solve_triangular(t, b, unit_diagonal=True)]"""
        for tiling in TILINGS:
            cases = []
            for n, dtype in itertools.product(sizes_for(tiling), ("float64", "float32")):
                a = conditioned(n, 1e12 if dtype == "float64" else 1e4)
                operands = {"a": a, "b": CHANCE.normal(size=(n, 23)), "t": a + 2 * np.eye(n)}
                cases.append((expression, {k: v.astype(dtype) for k, v in operands.items()}))
            for (_, given), results in zip(cases, self.compute(cases, *tiling), strict=True):
                a, b, t = given.values()
                one = np.eye(len(a))
                matrices = a, a, a, np.tril(t), np.triu(t), np.tril(t, -1) + one
                for m, rhs, x in zip(matrices, (b, b[:, 0], one, b, b, b), results, strict=True):
                    self.assertEqual((x.dtype, x.shape), (a.dtype, rhs.shape))
                    self.assert_small(m @ x - rhs, size(m) * size(x), a)

    def test_determinants_have_their_sign_and_never_overflow_on_the_way(self):
        singular = CHANCE.normal(size=(30, 30))
        singular[:, 4] = 0
        matrices = [CHANCE.normal(size=(n, n)) for n in (1, 5, 29, 30)]
        matrices += [np.eye(21)[CHANCE.permutation(21)] for _ in range(4)]
        matrices += [singular, np.zeros((9, 9)), np.diag([1e200] * 5 + [-1e-200] * 5)]
        matrices += [1e30 * conditioned(20, 10), np.zeros((0, 0))]
        cases = [("[det(a), slogdet(a)[0], slogdet(a)[1]]", {"a": a}) for a in matrices]
        for tiling in TILINGS:
            for a, results in zip(matrices, self.compute(cases, *tiling), strict=True):
                sign, log = np.linalg.slogdet(a)
                with np.errstate(over="ignore"):
                    expected = [sign * np.exp(log), sign, log]
                np.testing.assert_allclose(results, expected, rtol=1e-10, atol=1e-11)

    def test_stacks_broadcast_whether_their_matrices_are_small_large_or_none(self):
        expressions = ["cholesky(a)", "cholesky(a, upper=True)", "inv(a)", "det(a)", "solve(a, b)"]
        expressions += ["slogdet(a)[1]", "solve(a, b[0, :, 0])", "solve(a[:, :1], b)"]
        expressions += ["solve(m, b)", "matrix_power(a, -3)", "trace(a, offset=1)"]
        for (count, n), tiling in itertools.product(
            ((2, 5), (40, 3), (0, 5), (2, 0)), TILINGS[1::2]
        ):
            half = CHANCE.normal(size=(count, 3, n, n))
            operands = {"a": half @ half.mT + np.eye(n), "b": CHANCE.normal(size=(3, n, 2))}
            operands["m"] = CHANCE.normal(size=(n, n))
            self.assert_like_numpy(expressions, operands, *tiling)
            cases = [("lu(a)", {"a": half}), ("[solve_triangular(a, b)]", operands)]
            (perm, low, up), (x,) = self.compute(cases, *tiling)
            permuted = np.take_along_axis(half, perm[..., None], -2)
            np.testing.assert_allclose(low @ up, permuted, atol=1e-12)
            self.assertTrue(np.allclose(np.tril(operands["a"]) @ x, operands["b"]))

    def test_partial_pivoting_is_what_a_panel_of_one_heat_gets(self):
        a = CHANCE.normal(size=(300, 300))
        ((perm, _, _),) = self.compute([("lu(a)", {"a": a})])
        np.testing.assert_array_equal(perm, np.argsort(scipy.linalg.lu(a, p_indices=True)[0]))


class Compositions(LinalgTest):
    def test_norms_powers_traces_and_cross_products_are_numpys(self):
        operands = {"t": CHANCE.normal(size=(4, 9, 7)), "k": CHANCE.integers(-3, 4, (5, 5))}
        operands |= {"s": CHANCE.normal(size=(70, 3)).astype("float32"), "e": np.zeros((0, 3))}
        texts = [
            f"vector_norm(t, axis={axis}, ord={order})"
            for axis in (None, 0, -1, (0, 2))
            for order in (2, 1, 0, 3.5, -1, "inf", "-inf")
        ]
        for order in ("'fro'", "'nuc'", 2, -2, 1, -1, "inf", "-inf"):
            texts += [f"matrix_norm(t, ord={order})", f"norm(t, {order}, (2, 0), keepdims=True)"]
        texts += ["norm(t)", "norm(k)", "norm(s, axis=0)", "norm(s[0], 3)", "norm(e, axis=0)"]
        texts += ["norm(t[0, 0, 0])", "trace(k)", "trace(t, offset=-2, dtype='float32')"]
        texts += [f"matrix_power(k, {n})" for n in (0, 1, 6, 13, -2)]
        texts += ["cross(s, s[3])", "cross(k[:3], k[2:], axis=0)", "inv(k)", "det(k)"]
        for tiling in TILINGS[:2] + TILINGS[3:]:
            self.assert_like_numpy(texts, operands, *tiling)

    def test_norms_neither_overflow_nor_underflow(self):
        v = np.array([3, 0, 0, 0, 0, 4.0])
        scales = [np.float64(1e300), np.float64(1e-300), np.float64(5e-324), np.float32(1e37)]
        cases = [
            ("[norm(v), norm(v, 3), norm(v, -2)]", {"v": v.astype(s.dtype) * s}) for s in scales
        ]
        cases += [("[norm(v)]", {"v": [1, odd, 2]}) for odd in (np.inf, np.nan)]
        for tiling in (["--tile", 2], []):
            *scaled, infinite, undefined = self.compute(cases, *tiling)
            for scale, norms in zip(scales, scaled, strict=True):
                expected = np.array([5, 91 ** (1 / 3), 0], scale.dtype) * scale
                np.testing.assert_allclose(norms, expected, rtol=4 * np.finfo(scale.dtype).eps)
            np.testing.assert_array_equal([infinite, undefined], [[np.inf], [np.nan]])

    def test_rank_and_pseudo_inverse_are_numpys(self):
        operands = {"a": CHANCE.normal(size=(23, 4)) @ CHANCE.normal(size=(4, 17))}
        operands |= {"t": CHANCE.normal(size=(2, 3, 5)).astype("float32"), "z": np.zeros((3, 4))}
        operands["c"] = conditioned(20, 1e12)
        texts = [f"matrix_rank({x})" for x in ("a", "a.T", "t", "z", "c", "c, rtol=1e-6")]
        texts += [
            "pinv(a, rtol=1e-12)",
            "pinv(a.T, rtol=None)",
            "pinv(t)",
            "pinv(z)",
            "pinv(z[:0])",
        ]
        for tiling in TILINGS[1::2]:
            self.assert_like_numpy(texts, operands, *tiling)

    def test_the_randomised_svd_finds_the_best_approximation(self):
        a = conditioned(90, 1e12)[:, :70]
        u, s, vh = np.linalg.svd(a)
        cases = [(f"svd_lowrank(a, 5{seed})", {"a": a}) for seed in (", seed=1", "")]
        for tiling in TILINGS[2:]:
            for left, values, right in self.compute(cases, *tiling):
                np.testing.assert_allclose(values, s[:5], rtol=1e-12)
                np.testing.assert_allclose(left.T @ left, np.eye(5), atol=1e-13)
                self.assertTrue(np.allclose(left * values @ right, u[:, :5] * s[:5] @ vh[:5]))

    def test_a_gram_matrix_takes_one_triangle_of_the_tasks(self):
        def tasks(product):
            job = f"x = keep(uniform([64, 64], seed=1))\ny = keep(x + 1)\nsave('c.npy', {product})"
            self.job(job, "--tile", 4, "--stats", "stats.json")
            return json.loads((self.folder / "stats.json").read_text())["tasks"]

        # Each of the 120 tiles below the diagonal is one transposition in place of 16 products.
        for gram, general in (("y.T @ y", "y.T @ x"), ("y @ y.T", "y @ x.T")):
            self.assertEqual(tasks(general) - tasks(gram), 120 * 15)


class Failures(LinalgTest):
    def test_an_error_names_the_function_and_the_pivot_in_the_whole_matrix(self):
        start = "a = diag(arange(20) - 13.0)\nd = diag(12.5 - arange(20))\nb = ones([20])\n"
        singular = "the matrix is singular: pivot 13 is 0"
        for call, message in {
            "cholesky(d)": "cholesky: the matrix is not positive definite: pivot 13 is -0.5",
            "lu(a)[0]": f"lu: {singular}",
            "solve(a, b)": f"solve: {singular}",
            "inv(a)": f"inv: {singular}",
            "solve_triangular(a, b, upper=True)": f"solve_triangular: {singular}",
            "inv(stack([eye(2), eye(2), ones([2, 2])]))": "pivot 1 is 0, in matrix 2 of the stack",
        }.items():
            for tile in (2, 50):
                with self.subTest(call, tile=tile):
                    result = self.job(f"{start}print({call})", "--tile", tile, status=1)
                    self.assertIn(message, result.stderr)

    def test_bad_shapes_and_orders_are_refused(self):
        for call, message in {
            "cholesky(ones([2, 3]))": "cholesky: shape (2, 3) is not square",
            "det(ones([2]))": "det: shape (2,) has too few axes",
            "solve(eye(3), ones([2]))": "solve: shapes (3, 3) and (2,) do not fit: 3 != 2",
            "solve(ones([2, 3, 3]), ones([4, 3, 1]))": "do not fit: 2 != 4",
            "cross(ones([3]), ones([2]))": "must both have length 3",
            "matrix_norm(eye(2), ord=3)": "the order of a matrix norm is",
            "norm(ones([2]), 'fro')": "the order of a vector norm is a number, not 'fro'",
            "svd_lowrank(eye(2), 3)": "has 2 singular values, so k cannot be 3",
            "pinv(eye(2), rtol=-1)": "rtol must be at least 0",
            "norm(ones([2, 2, 2]), 1)": "one or two axes",
        }.items():
            with self.subTest(call):
                self.assertIn(message, self.job(f"print({call})", status=2).stderr)

    def test_a_nan_anywhere_reaches_the_result(self):
        matrices = []
        for row, column in itertools.product((0, 9, 16, 20), repeat=2):
            matrices.append(np.eye(21))
            matrices[-1][row, column] = np.nan
        cases = [
            ("[det(a), slogdet(a)[1], sum(solve(a, zeros([21])))]", {"a": a}) for a in matrices
        ]
        for tiling in TILINGS[1:]:
            self.assertTrue(np.isnan(self.compute(cases, *tiling)).all(), tiling)
        result = self.job("print(cholesky(array([[1, 0], [nan, 1]])))", status=1)
        self.assertIn("pivot 1 is", result.stderr)
        result = self.job("print(matrix_rank(array([[1, 0], [nan, 1]])))", status=1)
        self.assertIn("matrix_rank: the matrix holds a NaN", result.stderr)


class AnyMachine(LinalgTest):
    def test_bits_do_not_depend_on_ranks_or_budget(self):
        n = 1000
        operands = {"a": CHANCE.normal(size=(n, n)), "s": conditioned(n, 100, symmetric=True)}
        expression = "[cholesky(s), solve(a, s[:, :70]), slogdet(a)[1], norm(a)]"
        cases = [(expression, operands), ("lu(a)", {"a": operands["a"]})]

        def bits(*options, ranks=None):
            results = self.compute(cases, "--tile", 60, "--stats", "s.json", *options, ranks=ranks)
            return [part.tobytes() for parts in results for part in parts]

        def spilled():
            ranks = json.loads((self.folder / "s.json").read_text())["per_rank"]
            return sum(rank["spilled_bytes"] for rank in ranks)

        expected = bits()
        for ranks in (2, 3, 4):
            self.assertTrue(bits(ranks=ranks) == expected, ranks)
        self.assertTrue(bits("--memory", "4MiB", ranks=2) == expected)
        self.assertGreater(spilled(), 0)
        # No rank has room for the matrix.
        self.assertTrue(bits("--memory", "7MiB", "--spill-dir", "none", ranks=4) == expected)

    def test_results_that_nobody_reads_are_not_held(self):
        # Each factor of this stack takes 98 MiB.
        job = "print(sum(lu(uniform([50000, 16, 16], seed=1))[0]))"
        result = self.job(job, "--memory", "48MiB", "--spill-dir", "none")
        self.assertEqual(int(result.stdout), 50000 * sum(range(16)))

    def test_the_next_panel_is_ordered_before_the_update_ends(self):
        for name, panel in (("cholesky", "factor_cholesky"), ("lu", "choose_pivots")):
            job = f"a = keep(eye(32))\nprint(sum({name}(a)[1]))"
            self.job(job, "--tile", 4, "--trace", "trace.json")
            events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
            tasks = [event["args"] for event in events if event.get("cat") == "task"]
            tasks = [task for task in tasks if task["op"] == name]
            panels = [t["task"] for t in tasks if t["kernel"] == panel and t["tile"][1] == 1]
            updates = [t["task"] for t in tasks if t["tile"][1] == 2]
            self.assertLess(max(panels), min(updates))


class Jobs(CommandTest):
    def figures(self, name, *options):
        lines = self.tegula("run", ROOT / "configs/jobs" / name, *options).stdout.splitlines()
        return {key: float(text) for key, text in (line.rsplit(" ", 1) for line in lines)}

    def test_conjugate_gradients_converge(self):
        figures = self.figures("conjugate_gradients.tg", "--set", "n=500", "--tile", 128)
        self.assertLess(figures["relative residual"], 2e-10)
        self.assertLess(figures["steps"], 100)

    def test_the_ridge_classifier_has_its_known_accuracy(self):
        self.assertEqual(self.figures("ridge.tg")["test accuracy"], 0.8086)

    def test_the_full_pca_has_the_known_variances(self):
        figures = self.figures("full_pca.tg")
        variances = [figures[f"variance {i}"] for i in (1, 2, 3)]
        expected = [19.80980567304381, 12.112210465253396, 4.106156613818152]
        np.testing.assert_allclose(variances, expected, rtol=1e-12)
        components = np.load(self.folder / "components.npy")
        np.testing.assert_allclose(components.T @ components, np.eye(784), atol=1e-12)
