"""QR, least squares, eigenvalues and SVD, by LAPACK's scaled residuals and against NumPy."""

import json

import numpy as np
from harness import CommandTest

# LAPACK's own tests pass a residual of up to 30 times the size times the rounding unit.
THRESHOLD = 30
CHANCE = np.random.default_rng(5)
SHAPES = [(1, 1), (1, 6), (6, 1), (7, 7), (13, 9), (9, 13), (61, 4), (45, 11), (5, 37), (33, 33)]


def orthonormal(rows, columns):
    return np.linalg.qr(CHANCE.normal(size=(rows, columns)))[0]


def with_singular_values(shape, values):
    return orthonormal(shape[0], len(values)) * values @ orthonormal(shape[1], len(values)).T


def with_eigenvalues(values):
    vectors = orthonormal(len(values), len(values))
    return vectors * values @ vectors.T


def awkward_matrices(m, n):
    k = min(m, n)
    plain = CHANCE.normal(size=(m, n))
    hollow = plain.copy()
    hollow[:8, :8] = 0
    return [
        hollow,
        with_singular_values((m, n), np.logspace(0, -12, k)),
        with_singular_values((m, n), np.repeat([3.0, 1, 0], k)[::3]),
        np.zeros((m, n)),
        np.ones((m, n)),
        np.eye(m, n),
        plain * 1e300,
        plain * 1e-300,
        plain.astype("float32"),
        (plain * 1e30).astype("float32"),
        (plain * 1e-30).astype("float32"),
    ]


def general_matrices():
    plain = [CHANCE.normal(size=shape) for shape in [*SHAPES, (2, 3, 9, 6), (2, 5, 8)]]
    return plain + awkward_matrices(35, 10) + awkward_matrices(29, 31)


def symmetric_matrices(n):
    wilkinson = np.diag(abs(np.arange(n) % 21 - 10.0)) + np.eye(n, k=-1)
    clusters = np.repeat([-1.0, 0, 2], n)[::3]
    spectra = [np.logspace(0, -12, n), clusters, clusters + 1e-13 * CHANCE.normal(size=n)]
    return [*awkward_matrices(n, n), wilkinson, *map(with_eigenvalues, spectra)]


def one_norm(a):
    return np.max(np.sum(abs(a), axis=-2), initial=0)


class Orthogonal(CommandTest):
    def results(self, call, count, cases, *options, **expectations):
        """The `count` results of `call` for each case, a matrix `a` or a pair `a, b`."""
        lines = []
        names = [f"r{i}" for i in range(count)]
        for number, case in enumerate(cases):
            for name, array in zip("ab", case if isinstance(case, tuple) else [case], strict=False):
                np.save(self.folder / f"{name}{number}.npy", array)
                lines.append(f"{name} = load('{name}{number}.npy')")
            lines.append(f"{', '.join(names)} = {call}")
            lines += [f"save('{name}_{number}.npy', {name})" for name in names]
        self.job("\n".join(lines), *options, **expectations)
        return [
            [np.load(self.folder / f"{name}_{number}.npy") for name in names]
            for number in range(len(cases))
        ]

    def check_all(self, call, count, cases, check, tiles):
        for tile in tiles:
            made = self.results(call, count, cases, *(["--tile", tile] if tile else []))
            for number, (case, results) in enumerate(zip(cases, made, strict=True)):
                with self.subTest(call, tile=tile, case=number):
                    check(case, *results)

    def assert_near(self, got, wanted, a):
        self.assertEqual(got.shape, wanted.shape)
        unit = np.finfo(a.dtype).eps * max(a.shape[-2:])
        scale = one_norm(wanted.astype("float64")) or 1
        self.assertLessEqual(one_norm((got - wanted) / scale), THRESHOLD * unit)

    def assert_orthonormal(self, q, a):
        self.assertEqual(q.dtype, a.dtype)
        gram = q.mT.astype("float64") @ q
        self.assert_near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape), a)

    def assert_values(self, got, wanted, a):
        self.assertEqual((got.dtype, got.shape), (a.dtype, wanted.shape))
        self.assert_near(got[..., None, :], wanted[..., None, :], a)

    def check_qr(self, a, q, r, mode="reduced"):
        self.assertEqual((q.shape, r.shape), tuple(x.shape for x in np.linalg.qr(a, mode)))
        np.testing.assert_array_equal(np.tril(r, -1), 0)
        self.assert_orthonormal(q, a)
        self.assert_near(q.astype("float64") @ r, a, a)

    def check_eigh(self, a, values, vectors, alone):
        whole = np.tril(a) + np.tril(a, -1).mT
        for got in values, alone:
            self.assert_values(got, np.linalg.eigvalsh(a), a)
            self.assertTrue(np.all(np.diff(got) >= 0))
        self.assert_orthonormal(vectors, a)
        self.assert_near(vectors.astype("float64") * values[..., None, :] @ vectors.mT, whole, a)

    def check_svd(self, a, u, s, vh, full=False):
        wanted = np.linalg.svd(a, full_matrices=full)
        self.assertEqual((u.shape, vh.shape), (wanted.U.shape, wanted.Vh.shape))
        self.assert_values(s, wanted.S, a)
        self.assertTrue(np.all(np.diff(s) <= 0) and np.all(s >= 0))
        self.assert_orthonormal(u, a)
        self.assert_orthonormal(vh.mT, a)
        k = s.shape[-1]
        self.assert_near(u[..., :k].astype("float64") * s[..., None, :] @ vh[..., :k, :], a, a)

    def check_lstsq(self, case, x):
        a, b = case
        wanted = np.linalg.pinv(a.astype("float64"), rtol=1e-5) @ b
        self.assertEqual((x.dtype, x.shape), (a.dtype, wanted.shape))
        slack = 1e4 * np.finfo(a.dtype).eps * np.max(abs(wanted), initial=0)
        np.testing.assert_allclose(x, wanted, rtol=0, atol=slack, equal_nan=False)

    def test_r_alone_of_a_tall_matrix_has_its_columns_products(self):
        plain = CHANCE.normal(size=(4001, 19))
        uneven = [plain * np.logspace(-reach, reach, 19) for reach in (100, 200)]
        cases = [plain, *uneven, *awkward_matrices(2003, 37)]

        def check(a, r):
            np.testing.assert_array_equal(np.tril(r, -1), 0)
            sizes = np.where(a.any(axis=0), abs(a).max(axis=0), 1).astype("float64")
            self.assert_near((r / sizes).T @ (r / sizes), (a / sizes).T @ (a / sizes), a)

        self.check_all("qr(a, mode='r')", 1, cases, check, [None, 600])

    def test_the_gradient_of_r_alone_suits_the_signs_of_its_rows(self):
        a = CHANCE.normal(size=(4000, 20))
        np.save(self.folder / "a.npy", a)
        self.job("a = track(load('a.npy'))\nsave('g.npy', grad(sum(qr(a, mode='r') ** 2), a))")
        np.testing.assert_allclose(np.load(self.folder / "g.npy"), 2 * a, atol=1e-10)

    def test_qr_has_small_residuals(self):
        cases = general_matrices()
        self.check_all("qr(a)", 2, cases, self.check_qr, [None, 3, 20])
        self.check_all(
            "qr(a, mode='complete')", 2, cases, lambda *x: self.check_qr(*x, "complete"), [None, 5]
        )

    def test_mode_r_gives_the_r_of_the_reduced_mode(self):
        def check(a, alone, r):
            self.assert_near(alone, r, a)

        call = "qr(a, mode='r'), qr(a)[1]"
        self.check_all(call, 2, general_matrices(), check, [None, 4])

    def test_eigh_has_small_residuals(self):
        cases = [CHANCE.normal(size=(n, n)) for n in (1, 2, 3, 25, 26, 27, 53)]
        cases += [CHANCE.normal(size=(2, 2, 9, 9)), *symmetric_matrices(58)]
        call = "eigh(a) + (eigvalsh(matrix_transpose(a), UPLO='U'),)"
        self.check_all(call, 3, cases, self.check_eigh, [None, 7, 24])

    def test_svd_has_small_residuals(self):
        def check_values(a, s):
            self.assert_values(s, np.linalg.svdvals(a), a)

        cases = general_matrices() + awkward_matrices(57, 57)
        self.check_all("svd(a, full_matrices=False)", 3, cases, self.check_svd, [None, 7, 24])
        self.check_all("svd(a)", 3, cases, lambda *x: self.check_svd(*x, True), [None, 9])
        self.check_all("svdvals(a)", 1, cases, check_values, [None, 9])

    def test_lstsq_gives_the_solution_of_least_norm(self):
        matrices = [with_singular_values(s, np.linspace(1, 9, min(s))) for s in SHAPES]
        for shape in (40, 12), (30, 30), (12, 40):
            deficient = with_singular_values(shape, [5.0, 2, 2, 1])
            matrices += [deficient, deficient.astype("float32"), np.zeros(shape), np.ones(shape)]
            matrices += [deficient * 1e200, deficient * 1e-200]
        matrices.append(CHANCE.normal(size=(3, 1, 12, 5)))
        cases = [
            (a, CHANCE.normal(size=(a.shape[-2], *sides)).astype(a.dtype))
            for a in matrices
            for sides in [(), (14,)]
        ]
        cases.append((matrices[-1], CHANCE.normal(size=(2, 12, 2))))
        self.check_all("lstsq(a, b)", 1, cases, self.check_lstsq, [None, 5])

    def test_lstsq_keeps_its_digits_at_condition_ten_to_the_twelve(self):
        a = with_singular_values((300, 20), np.logspace(0, -12, 20))
        x = CHANCE.normal(size=20)
        for options in [], ["--tile", 8]:
            call = "lstsq(a, b), lstsq(a, b, rcond=1e-4)"
            [[got, cut]] = self.results(call, 2, [(a, a @ x)], *options)
            self.assertLess(np.linalg.norm(got - x), 1e-2)
            self.assertLess(np.linalg.norm(a @ (got - x)), 1e-14)
            np.testing.assert_allclose(cut, np.linalg.lstsq(a, a @ x, rcond=1e-4)[0], atol=1e-9)

    def test_tiles_of_one_element_and_empty_matrices(self):
        shapes = [(6, 2), (3, 5), (0, 0), (0, 3), (3, 0), (0, 4, 4), (2, 3, 0)]
        cases = [CHANCE.normal(size=shape) for shape in shapes]
        self.check_all("qr(a)", 2, cases, self.check_qr, [1])
        complete = "qr(a, mode='complete')"
        self.check_all(complete, 2, cases, lambda *x: self.check_qr(*x, "complete"), [1])
        self.check_all("svd(a)", 3, cases, lambda *x: self.check_svd(*x, True), [1])
        squares = [a @ a.mT for a in cases]
        self.check_all("eigh(a) + (eigvalsh(a),)", 3, squares, self.check_eigh, [1])
        problems = [(a, np.ones((a.shape[-2], 2))) for a in cases]
        self.check_all("lstsq(a, b)", 1, problems, self.check_lstsq, [1])

    def test_the_default_tiles_of_larger_matrices(self):
        shapes = [(601, 590), (270, 1100), (20000, 60), (5000, 300)]
        cases = [CHANCE.normal(size=shape) for shape in shapes]
        self.check_all("qr(a)", 2, cases, self.check_qr, [None])
        self.check_all("svd(a, full_matrices=False)", 3, cases[:2], self.check_svd, [None])
        problems = [(a, np.ones(len(a))) for a in cases[1:]]
        self.check_all("lstsq(a, b)", 1, problems, self.check_lstsq, [None])
        squares = symmetric_matrices(533)
        self.check_all(
            "eigh(a) + (eigvalsh(a),)", 3, squares[:1] + squares[-4:], self.check_eigh, [None]
        )

    def test_nan_and_infinity_end_in_nan(self):
        cases = []
        for bad in np.nan, np.inf:
            for place in (0, 0), (29, 3), (29, 29):
                for a in np.eye(30), CHANCE.normal(size=(30, 30)):
                    a[place] = bad
                    cases.append(a)

        def check(_, r, *others):
            self.assertFalse(np.all(np.isfinite(r)))
            for result in others:
                self.assertTrue(np.all(np.isnan(result)))

        call = "(qr(a)[1], lstsq(a, ones([30])), lstsq(eye(30), sum(a, axis=1))) + eigh(a) + svd(a)"
        self.check_all(call, 8, cases, check, [None, 8])

    def test_bits_depend_on_neither_ranks_nor_budget(self):
        call = "qr(a) + svd(a, full_matrices=False) + eigh(a.T @ a) + (lstsq(a, a[:, 0] ** 2),)"
        cases = [CHANCE.normal(size=shape) for shape in [(420, 400), (2500, 70)]]
        tight = ["--memory", "2MiB", "--spill-dir", self.folder, "--stats", "stats.json"]
        wanted = self.results(call, 8, cases, "--tile", 48)
        for ranks, options in (2, tight), (3, ["--threads", 2]), (4, []):
            got = self.results(call, 8, cases, "--tile", 48, *options, ranks=ranks)
            for one, other in zip(sum(got, []), sum(wanted, []), strict=True):
                self.assertEqual(one.tobytes(), other.tobytes())
        stats = json.loads((self.folder / "stats.json").read_text())
        for rank in stats["per_rank"]:
            self.assertGreater(rank["spilled_bytes"], 0)
            self.assertLessEqual(rank["peak_bytes"], 2**21)

    def test_lstsq_streams_many_shards_without_spilling(self):
        data = CHANCE.normal(size=(120_000, 21))
        for number, shard in enumerate(np.array_split(data, 23)):
            np.save(self.folder / f"shard{number}.npy", shard)
        job = "d = load('shard*.npy')\nsave('x.npy', lstsq(d[:, :20], d[:, 20]))"
        self.job(job, "--memory", "3MiB", "--spill-dir", "none", "--tile", 1000, ranks=2)
        wanted = np.linalg.lstsq(data[:, :20], data[:, 20])[0]
        np.testing.assert_allclose(np.load(self.folder / "x.npy"), wanted, rtol=0, atol=1e-14)

    def test_a_plan_spreads_the_work_and_gathers_no_matrix(self):
        matrix_bytes = 8 * 8192**2
        for call in "qr(a)[0]", "eigh(a)[1]", "svdvals(a)", "lstsq(a, a[:, 0])":
            job = f"a = normal([8192, 8192], seed=1)\nprint(sum({call}))"
            limits = ["--memory", "256MiB", "--spill-dir", "none"]
            plan = json.loads(
                self.tegula("plan", "-e", job, "--ranks", 16, "--json", *limits).stdout
            )
            for rank in plan["per_rank"]:
                self.assertGreater(rank["tasks"], 0, call)
                self.assertLessEqual(rank["peak_bytes"], matrix_bytes / 2, call)

    def test_bad_arguments_are_refused_by_name(self):
        for call, message in {
            "qr(ones([3]))": "qr: shape (3,) has too few axes",
            "qr(ones([3, 3]), mode='raw')": "qr: mode must be 'reduced', 'complete' or 'r'",
            "eigh(ones([3, 4]))": "eigh: shape (3, 4) is not square",
            "eigvalsh(ones([3, 3]), UPLO='X')": "eigvalsh: UPLO must be 'L' or 'U'",
            "lstsq(ones([3, 2]), ones([4]))": "lstsq: shapes (3, 2) and (4,) do not fit",
            "lstsq(ones([3, 2]), ones([3]), rcond=2)": "lstsq: rcond must be",
        }.items():
            self.assertIn(message, self.job(f"print({call})", status=2).stderr)
