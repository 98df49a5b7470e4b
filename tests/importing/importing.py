"""Runs models through the built command."""

import tempfile
from pathlib import Path

import numpy as np
from harness import CommandTest


class ImportTest(CommandTest):
    def write(self, model, name="m.onnx"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return name

    def infer_words(self, model, inputs):
        words = ["infer", model if isinstance(model, str | Path) else self.write(model)]
        for number, (name, array) in enumerate(inputs.items()):
            np.save(self.folder / f"input{number}.npy", array)
            words += ["--input", f"{name}=input{number}.npy"]
        return words

    def infer(self, model, inputs, *options, **expectations):
        """The outputs, by their files' names. `model` is one, or its path."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        self.tegula(*self.infer_words(model, inputs), "--output-dir", out, *options, **expectations)
        return {path.stem: np.load(path) for path in out.iterdir()}

    def refusal(self, model, inputs=None, *options):
        words = [*self.infer_words(model, inputs or {}), "--output-dir", "out", *options]
        limits = ["--memory", "64MiB", "--spill-dir", "none"]
        return self.tegula(*words, *limits, status=2).stderr

    def assert_close(self, actual, expected):
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, equal_nan=False, strict=True)

    def assert_same(self, actual, expected):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        self.assertEqual(actual.tobytes(), expected.tobytes())
