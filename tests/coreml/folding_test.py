"""Batch norm goes into the convolution before it where it may, and changes no result."""

import numpy as np
from packages import Program, write_package
from running import PackageTest

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(2, 3, 4, 5)).astype("f4")
WEIGHT = RANDOM.normal(size=(16, 3, 1, 1)).astype("f2")
BIAS, GAMMA, BETA, MEAN, VARIANCE = RANDOM.uniform(0.5, 2, (5, 16)).astype("f4")


class Folding(PackageTest):
    def test_it_folds_unless_the_convolution_has_another_reader(self):
        program = Program()
        x = program.input("x", X.shape)

        def add(name, weight, bias, **more):
            y = program.op("conv", f"{name}_conv", x=x, weight=weight, **bias)
            program.op("batch_norm", name, x=y, mean=MEAN, variance=VARIANCE, epsilon=0.25, **more)

        add("bare", WEIGHT, {})
        add("full", WEIGHT.astype("f4"), {"bias": BIAS}, gamma=GAMMA, beta=BETA)
        add("shared", WEIGHT, {})
        y = np.einsum("ncij,kc->nijk", X, WEIGHT[:, :, 0, 0])
        deviation = np.sqrt(VARIANCE + 0.25)
        expected = {
            "bare": (y - MEAN) / deviation,
            "full": (y + BIAS - MEAN) / deviation * GAMMA + BETA,
            "shared": (y - MEAN) / deviation,
            "shared_conv": y,
        }
        model = write_package(self.folder / "m.mlpackage", program.model(*expected))
        expected = {name: np.moveaxis(value, 3, 1) for name, value in expected.items()}
        self.assert_close(self.outputs(model, {"x": X}), expected)
        job = self.tegula("inspect", model, "--dump").stdout
        self.assertEqual(job.count('coreml_op("batch_norm"'), 1)
