"""Whole jobs, alone and under mpirun."""

from math import inf, nan

import numpy as np
from harness import ROOT, CommandTest

POWERS = """
out = eye(2)
for step in range(12):
    out = array([[1.0, 1], [1, 0]]) @ out
"""

CONJUGATE_GRADIENTS = """
a = array([[5.0, 2, 0], [2, 4, 1], [0, 1, 3]])
residual = direction = a @ array([2.0, -1, 4])
out = zeros([3])
while sum(residual ** 2) > 1e-26:
    before = sum(residual ** 2)
    image = a @ direction
    length = before / sum(direction * image)
    out += length * direction
    residual -= length * image
    direction = residual + sum(residual ** 2) / before * direction
"""

# Each leaves its result in `out`. They run with tiles of 2, so that every one crosses tile edges.
EDGE_CASES = [
    ("out = array([[1.0], [2], [3]]) @ array([[1.0, -2]])", [[1, -2], [2, -4], [3, -6]]),
    ("out = ones([2, 0]) @ ones([0, 3])", np.zeros((2, 3))),
    ("print(sum(full([4, 4], nan) @ ones([4, 4])))\nout = sum(eye(4) @ ones([4, 4]))", 16),
    ("out = reshape(reshape(arange(15), [3, 5]).T, [15])[:7]", [0, 5, 10, 1, 6, 11, 2]),
    ("out = max(array([[1, 2, nan], [nan, 9, 1], [4, 8, 6]]), axis=1)", [nan, nan, 8]),
    (POWERS, [[233, 144], [144, 89]]),
    (CONJUGATE_GRADIENTS, [2, -1, 4]),
    ("out = var(array([2.0, 4, 6, 8]) + 1e9)", 5),
    ("out = min(concat([zeros([0]), array([5.0, 4, 6]), zeros([0])]))", 4),
    ("out = argmax(array([[0, 2, 8, 8, 8], [9, 1, 1, nan, nan]]), axis=1)", [2, 3]),
    ("out = relu(array([nan, -3, 3]))", [nan, 0, 3]),
    ("out = softmax(array([-inf, -inf, 7, 7, -inf]), axis=0)", [0, 0, 0.5, 0.5, 0]),
    ("out = arange(12)[10:0:-4] / array([1, 2, 0])", [10, 3, inf]),
]

MIXED_WORK = """
a = normal([301, 203], seed=1)
b = uniform([203, 97], seed=2, dtype="float32")
c = tanh(a @ b / 10 + 1)
save("product.npy", c.T @ c)
save("moments.npy", stack([mean(c, axis=0), std(c, axis=0)]))
save("order.npy", argsort(cumulative_sum(c, axis=1), axis=0))
print(sum(exp(-c * c)))
"""


class Results(CommandTest):
    def test_edge_cases_have_their_known_values(self):
        text = "\n".join(f"{job}\nsave('{i}.npy', out)" for i, (job, _) in enumerate(EDGE_CASES))
        for ranks in (None, 3):
            self.job(text, "--tile", 2, ranks=ranks)
            for i, (job, expected) in enumerate(EDGE_CASES):
                with self.subTest(job, ranks=ranks):
                    out = np.load(self.folder / f"{i}.npy")
                    self.assertEqual(out.shape, np.shape(expected))
                    np.testing.assert_allclose(out, expected, rtol=1e-12, atol=1e-12)

    def test_a_float32_mean_goes_on_past_2_to_the_24(self):
        text = "print(mean(full([2 ** 24 + 2 ** 22, 2], 1, dtype='float32'), axis=0))"
        self.assertEqual(self.job(text).stdout, "[1. 1.]\n")

    def test_bits_do_not_depend_on_ranks_or_threads(self):
        outcomes = []
        for ranks, threads in [(None, 1), (None, 4), (1, 2), (2, 1), (3, 2), (4, 1)]:
            result = self.job(MIXED_WORK, "--tile", 48, "--threads", threads, ranks=ranks)
            files = sorted(self.folder.glob("*.npy"))
            self.assertEqual(len(files), 3)
            outcomes.append([result.stdout, *(path.read_bytes() for path in files)])
            self.assertTrue(outcomes[-1] == outcomes[0], f"{ranks} ranks, {threads} threads")
            for path in files:
                path.unlink()

    def test_a_named_value_streams_once_nothing_will_read_it_again(self):
        text = "u, v = ones([8000, 1]), full([8000, 1], 2.0)\no = u @ v.T\ns = sum(o)\nprint(s)"
        result = self.job(text, "--memory", "128MiB", "--spill-dir", "none")
        self.assertEqual(result.stdout, "128000000.0\n")

    def test_the_demo_finds_the_variances_of_fashion_mnist(self):
        printed = set()
        for ranks in (None, 2):
            text = self.tegula("run", ROOT / "configs/jobs/pca.tg", ranks=ranks).stdout
            figures = dict(line.rsplit(" ", 1) for line in text.splitlines())
            self.assertAlmostEqual(float(figures["total variance"]), 68.21739795109511, 10)
            self.assertAlmostEqual(float(figures["largest variance"]), 19.80980567304381, 10)
            self.assertAlmostEqual(np.linalg.norm(np.load(self.folder / "component.npy")), 1, 12)
            printed.add(text)
        self.assertEqual(len(printed), 1)
