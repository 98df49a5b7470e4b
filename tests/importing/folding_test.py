"""Batch norm goes into the convolution before it where it may, and changes no result."""

import numpy as np
from importing import ImportTest
from models import model, node, port

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(2, 3, 4, 5)).astype("float32")
CONSTANTS = {
    name: RANDOM.uniform(0.5, 2, 16).astype("float32")
    for name in ("b", "scale", "shift", "mean", "variance")
} | {"w": RANDOM.normal(size=(16, 3, 1, 1)).astype("float32")}
B, SCALE, SHIFT, MEAN, VARIANCE = (x[:, None, None] for x in list(CONSTANTS.values())[:5])
PRODUCT = np.einsum("ncij,kc->nkij", X, CONSTANTS["w"][:, :, 0, 0])


def norm(x, y, mean="mean", **attributes):
    return node("BatchNormalization", f"{x} scale shift {mean} variance", y, **attributes)


def normalised(x, mean=MEAN, variance=VARIANCE, epsilon=1e-5):
    return (x - mean) / np.sqrt(variance + epsilon) * SCALE + SHIFT


class Folding(ImportTest):
    def check(self, nodes, expected, norms_left, inputs=None, **constants):
        """Gives the job that the model becomes."""
        inputs = {"x": X} | (inputs or {})
        feeds = [port(name, x.shape) for name, x in inputs.items()]
        targets = [port(name) for name in expected]
        path = self.write(model(nodes, feeds, targets, CONSTANTS | constants))
        results = self.infer(path, inputs)
        for name, wanted in expected.items():
            np.testing.assert_allclose(results[name], wanted, 1e-5, 1e-5, equal_nan=False)
        job = self.tegula("inspect", path, "--dump").stdout
        self.assertEqual(job.count('onnx_op("BatchNormalization"'), norms_left)
        return job

    def test_it_folds_with_or_without_a_bias_and_leaves_a_shared_weight_alone(self):
        nodes = [
            node("Identity", "mean", "copy"),
            node("Conv", "x w", "plain"),
            node("Conv", "x w", "first"),
            norm("first", "once", mean="copy", epsilon=0.25),
            node("Conv", "x w b", "second"),
            norm("second", "inner"),
            norm("inner", "twice"),
        ]
        once, twice = normalised(PRODUCT, epsilon=0.25), normalised(normalised(PRODUCT + B))
        self.check(nodes, {"plain": PRODUCT, "once": once, "twice": twice}, 0)

    def test_it_stays_where_the_convolution_has_another_reader(self):
        nodes = [node("Conv", "x w", "c"), norm("c", "n")]
        self.check(nodes, {"c": PRODUCT, "n": normalised(PRODUCT)}, 1)
        self.check([*nodes, node("Add", "n c", "y")], {"y": normalised(PRODUCT) + PRODUCT}, 1)

    def test_it_stays_if_it_trains_or_its_statistics_are_fed_or_divide_by_zero(self):
        conv = node("Conv", "x w", "c")
        moments = (moment(PRODUCT, (0, 2, 3), keepdims=True) for moment in (np.mean, np.var))
        training = norm("c", "y running_mean running_var", training_mode=1)
        self.check([conv, training], {"y": normalised(PRODUCT, *moments)}, 1)
        fed = {"fed": CONSTANTS["b"]}
        self.check([conv, norm("c", "y", mean="fed")], {"y": normalised(PRODUCT, B)}, 1, fed)
        infinite = {"y": np.sign(PRODUCT - MEAN) * np.inf}
        self.check([conv, norm("c", "y", epsilon=0.0)], infinite, 1, variance=np.zeros(16, "f4"))

    def test_constant_bounds_become_numbers(self):
        nodes = [
            node("Clip", "x low high", "both"),
            node("Clip", ["x", "", "high"], "upper"),
            node("Clip", "x fed high", "varying"),
        ]
        low, high, fed = np.float32([-0.1, 0.7, 0.2])
        expected = {
            "both": X.clip(low, high),
            "upper": X.clip(None, high),
            "varying": X.clip(fed, high),
        }
        job = self.check(nodes, expected, 0, {"fed": np.array(fed)}, low=low, high=high)
        self.assertEqual(job.count('onnx_op("Clip"'), 1)
