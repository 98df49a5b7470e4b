"""Small data sets and configs for the tests of `tegula train`."""

import json

import numpy as np
from background import BackgroundTest
from safetensors.numpy import load_file

CONFIG = """\
seed = 3
[data]
inputs = "x.npy"
labels = "y.npy"
test_inputs = "x.npy"
test_labels = "y.npy"
[model]
layers = [
  "flatten()",
  "linear(12)",
  "batch_norm()",
  "relu()",
  "dropout(0.2)",
  "linear(3)",
]
loss = "cross_entropy"
[optimizer]
name = "adam"
lr = 1e-2
[train]
epochs = 2
batch = 16
output = "run"
"""


def sets(**values):
    """`train_epochs=3` gives `--set train.epochs=3`."""
    words = []
    for key, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value)
        words += ["--set", f"{key.replace('_', '.', 1)}={text}"]
    return words


class TrainingTest(BackgroundTest):
    def setUp(self):
        """Six whole batches and one of two samples."""
        super().setUp()
        random = np.random.default_rng(1)
        self.y = random.integers(3, size=98)
        self.x = random.normal(size=(98, 4, 6)).astype(np.float32)
        self.x[np.arange(98), self.y] += 1.5
        self.write_data(x=self.x, y=self.y)
        self.write_config(CONFIG)

    def write_data(self, **arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def write_config(self, text):
        (self.folder / "c.toml").write_text(text, encoding="utf-8")

    def train(self, *arguments, ranks=None, status=0, **values):
        words = ["train", "c.toml", *arguments, *sets(**values)]
        run = self.start(*words, ranks=ranks)
        self.assertEqual(run.wait(), status, run.err)
        return run

    def weights(self, output="run"):
        return load_file(self.folder / output / "weights.safetensors")

    def metrics(self, output="run"):
        lines = (self.folder / output / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def checkpoints(self, output="run"):
        return sorted((self.folder / output / "checkpoints").glob("checkpoint-*"))

    def assert_same_runs(self, first, second):
        a, b = (
            (self.folder / name / "weights.safetensors").read_bytes() for name in (first, second)
        )
        self.assertTrue(a == b, f"the weights of {first} and {second} differ")
        self.assertTrue(all(np.isfinite(array).all() for array in self.weights(first).values()))
        a, b = ([line | {"seconds": 0} for line in self.metrics(name)] for name in (first, second))
        self.assertEqual(a, b)

    def infer(self, path="x.npy", output="run"):
        self.tegula(
            "infer", f"{output}/model.tgpkg", "--input", f"input={path}", "--output-dir", "o"
        )
        return np.load(self.folder / "o/output.npy")
