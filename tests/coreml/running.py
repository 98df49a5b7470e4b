"""What the tests of Core ML packages share."""

import shutil
from pathlib import Path

import numpy as np
from harness import CommandTest

FIXTURES = Path(__file__).with_name("fixtures")


class PackageTest(CommandTest):
    def infer(self, model, inputs, *options, **expectations):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        words = []
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", value)
            words += ["--input", f"{name}={name}.npy"]
        return self.tegula("infer", model, *words, "--output-dir", "out", *options, **expectations)

    def outputs(self, model, inputs, *options, ranks=None):
        self.infer(model, inputs, *options, ranks=ranks)
        return {path.stem: np.load(path) for path in (self.folder / "out").iterdir()}

    def assert_close(self, results, expected, tolerance=1e-5):
        """Within `tolerance` of the largest element."""
        self.assertCountEqual(results, expected)
        for name, wanted in expected.items():
            with self.subTest(output=name):
                self.assertEqual(results[name].shape, np.shape(wanted))
                bound = tolerance * np.abs(wanted).max()
                np.testing.assert_allclose(results[name], wanted, 0, bound, equal_nan=False)
