"""Jobs give the same text and the same bits as scripts."""

import gzip
import re
import struct

import numpy as np
from harness import ROOT
from scripts import ScriptTest

CHAINS = """
a = normal([12, 12], seed=1) / 4
b = normal([12, 12], seed=2) / 4
v = normal([12, 1], seed=3)
unused = b @ a
m = normal([40, 12], seed=4)
h = m
for i in range(27):
    m = m @ b
for i in range(30):
    h = tanh(h @ a) @ b
p = a @ b
for i in range(20):
    k = i * 2
w = p @ v
for i in range(150):
    q = a @ b
    r = q @ a
    w = tanh(r @ w)
    if i % 7 == 2:
        w = w + sum(q)
n = 0
while n < 15:
    for j in range(n % 3):
        m = m @ a @ b
    n += 1
"""
LONG = "q = a @ b\nu = v + 1\nv = tanh(q @ (a @ b @ u))\n" * 150

LANGUAGE = """
x = reshape(arange(6.0), [2, 3])
s = sum(x)
print(min(3, 1, 2), max([1, 5.5]), abs(-2), sum([1, 2], 3), round(2.675, 2), round(s / 7, 3))
print(max(x, 0), min(x, axis=1), sum(x, keepdims=True), max(s, 1e-9), sum([x, x]), abs(-s))
print(nan, -inf, pi, e, newaxis, x.dtype, [x.dtype], x.shape, x.ndim, x.size, len(x), range(3))
print([s, "a", (x,), None], linalg.qr(x), linalg.sum(x), sep="|", end="!\\n")
print(f"{s} {s:.2e} {s > 1} {x} {[s, s]} {argmax(x):03d}", str(x[0]), int(s), float(s), bool(s))
print(all(x), any([0, 1]), pow(2, 3), result_type(x, "int8"), x[argmax(x[0]) - 1, : argmax(x[0])])
print(astype(s / 7, "float32"), 7 // x, 2**x, x.mT, x[..., None, ::-1], uniform([50, 50]))
for i, row in enumerate(x):
    first, _, last = row
    print(i, first < last < 5, not first, first or last)
pairs = zip([1, 2], x)
print(f"{pairs} {x!r}", len(pairs), enumerate("ab")[1])
target("named", variable("w", x) + 1)
update("w", x)
print(param("n", 1), param("rate", 0.5), param("on", False), param("list"), param("text", "a"))
print(param("absent", None))
if s < 0:
    print(param("late"))
"""


class SameAsJobs(ScriptTest):
    def outcome(self, run):
        before = set(self.folder.iterdir())
        text = run().stdout
        made = set(self.folder.iterdir()) - before
        files = {path.name: path.read_bytes() for path in made}
        for path in made:
            path.unlink()
        self.assertTrue(text or files)
        return text, files

    def compare(self, text, *words, ranks=None, environment=None):
        (self.folder / "job.tg").write_text(text, encoding="utf-8")
        (self.folder / "job.py").write_text(f"from tegula import *\n{text}", encoding="utf-8")
        job = self.outcome(lambda: self.tegula("run", "job.tg", *words, environment=environment))
        script = self.outcome(
            lambda: self.python("job.py", *words, ranks=ranks, environment=environment)
        )
        self.assertEqual(script[0], job[0])
        self.assertEqual(script[1].keys(), job[1].keys())
        self.assertEqual([name for name in job[1] if script[1][name] != job[1][name]], [])
        return job

    def write_images(self):
        chance = np.random.default_rng(1)
        for part in ("train", "t10k"):
            images = chance.integers(0, 256, (60, 28, 28), dtype=np.uint8)
            labels = np.arange(60, dtype=np.uint8) % 10
            for name, array in {"images-idx3": images, "labels-idx1": labels}.items():
                header = struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape)
                path = self.folder / f"{part}-{name}-ubyte.gz"
                path.write_bytes(gzip.compress(header + array.tobytes()))

    def test_the_shipped_jobs(self):
        self.write_images()
        settings = {"images": "train-images-idx3-ubyte.gz", "data": ".", "n": "100"}
        for path in sorted((ROOT / "configs/jobs").glob("*.tg")):
            text = path.read_text()
            words = [f"--set={name}={x}" for name, x in settings.items() if f'("{name}"' in text]
            with self.subTest(path.name):
                self.compare(text, *words, ranks=2 if path.name == "pca.tg" else None)

    def test_the_jobs_in_the_docs(self):
        chance = np.random.default_rng(1)
        for name, shape in {"x": (9, 784), "tall": (9, 3), "targets": (9,)}.items():
            np.save(self.folder / f"{name}.npy", chance.random(shape))
        np.save(self.folder / "labels.npy", np.arange(9))
        blocks = []
        for page in ("convolution", "gradients", "jobs", "linalg", "memory", "orthogonal"):
            text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
            blocks += re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        self.assertGreater(len(blocks), 6)
        small = re.sub(r"\b(4096|20000+)\b", "150", "u = v = ones([4, 1])\n" + "".join(blocks))
        self.compare(small, "--set", "data=tall.npy")

    def test_every_example_of_the_function_table(self):
        lines = ["x = uniform([5, 7])", "y = uniform([5, 7])", "v = uniform([7])"]
        lines += ["t = uniform([3, 4, 5])", "k = astype(5 * uniform([5, 7]), 'int64')"]
        examples = self.tegula("functions", "--examples").stdout.splitlines()
        lines += ["print({})".format(line.split("\t")[1]) for line in examples]
        self.compare("\n".join(lines))

    def test_builtins_text_and_params(self):
        settings = ["n=3", "rate=2", "on=true", "list=[1, 'b']", "text=12", "late=0"]
        text, _ = self.compare(LANGUAGE, *(word for x in settings for word in ("--set", x)))
        self.assertIn("3 2.0 True [1, 'b'] 12\n", text)

    def test_chains_of_products_across_statements_loops_and_windows(self):
        text = CHAINS + LONG + "".join(f"save('{x}.npy', {x})\n" for x in ("m @ w", *"hwv"))
        reordered = self.compare(text, environment={"TEGULA_TILE": "5"})
        as_written = {"TEGULA_TILE": "5", "TEGULA_DISABLE_PASSES": "chain-order"}
        self.assertNotEqual(self.compare(text, environment=as_written), reordered)

    def test_print_fetches_only_the_corners_of_a_temporary(self):
        self.compare(
            "print(cumulative_sum(uniform([3000000, 3]), axis=0)[:, :1] + ones([3000000]))"
        )

    def test_a_variable_is_let_go_at_its_last_use_so_that_its_value_streams(self):
        text = """
u = uniform([2000, 40])
kept = 1
for i in range(3):
    big = cumulative_sum(u @ u.T + i, axis=1)
    s = sum(big)
    never_read = cholesky(-eye(2))
    if i == 1:
        kept = s
    print(s, kept)
"""
        small = {"TEGULA_MEMORY": "16MiB", "TEGULA_SPILL_DIR": "none", "TEGULA_TILE": "200"}
        self.compare(text, environment=small)

    def test_a_missing_or_unknown_param_is_refused(self):
        (self.folder / "job.py").write_text("from tegula import *\nprint(param('size'))")
        self.assertIn("--set size=VALUE", self.python("job.py", status=2).stderr)
        result = self.python("job.py", "--set", "size=1", "--set", "sise=2", status=2)
        self.assertEqual(result.stdout, "")
        self.assertIn("no param 'sise'", result.stderr)
        text = "import tegula\ntegula.param('size', 1)"
        self.assertIn("no param 'sise'", self.script(text, "--set", "sise=2", status=2).stderr)
