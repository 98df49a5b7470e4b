"""An imported model is an executable like any other."""

import json

import models
import numpy as np
from harness import ROOT
from importing import ImportTest
from models import FIXTURES, model, node, port

X = np.random.default_rng(1).random((7, 2, 3), "float32")


class CommandsTest(ImportTest):
    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    def test_inspect_describes_a_model_of_any_name(self):
        self.assertEqual(
            self.tegula("inspect", self.write(models.network(), "blob")).stdout.splitlines()[:10],
            [
                "blob: ONNX model, IR version 10, opset 17",
                "feeds:",
                "  x: float32 (-1, 2, 3), as (batch, 2, 3)",
                "targets:",
                "  y: float32 (-1, 12), as (batch, 12)",
                "constants:",
                "  int64: 3, with 3 elements in 24 bytes",
                "  float32: 2, with 84 elements in 336 bytes",
                "ops:",
                "  Add: 1",
            ],
        )
        self.assert_close(self.infer("blob", {"x": X})["y"], models.network_result(X))

    def test_packages_dumps_and_ranks_give_the_same_bits(self):
        expected = self.infer(models.network(), {"x": X}, "--tile", 4)["y"]
        self.assert_close(expected, models.network_result(X))
        self.assert_same(self.infer("m.onnx", {"x": X}, "--tile", 4, ranks=3)["y"], expected)
        self.tegula("compile", "m.onnx", "-o", "m.tgpkg", "--shape", "x=7,2,3", "--specialize")
        self.tegula("compile", "m.tgpkg", "-o", "m.tg")
        (self.folder / "m.onnx").unlink()
        for path in ("m.tgpkg", "m.tg"):
            self.assert_same(self.infer(path, {"x": X}, "--tile", 4)["y"], expected)
            self.assertIn("y: float32 (-1, 12)", self.tegula("inspect", path).stdout)

    def test_a_model_is_not_tried_at_lengths_that_do_not_suit_it(self):
        ports = [port("x", ["n"])], [port("y", ["m", 101])]
        self.write(model([node("Reshape", "x shape", "y")], *ports, {"shape": [-1, 101]}))
        self.tegula("compile", "m.onnx", "-o", "m.tg")
        x = np.arange(202, dtype="float32")
        self.assert_same(self.infer("m.tg", {"x": x})["y"], x.reshape(2, 101))

    def test_an_input_gives_a_shape_to_a_model_its_package_and_its_dump(self):
        self.write(models.reshaping())
        self.tegula("compile", "m.onnx", "-o", "m.tgpkg")
        self.tegula("compile", "m.onnx", "-o", "m.tg")
        inputs = {"x": X.ravel(), "shape": np.int64([-6, 7])}
        for path in ("m.onnx", "m.tgpkg", "m.tg"):
            self.assert_same(self.infer(path, inputs, "--local-ranks", 2)["y"], X.reshape(6, 7))

    def test_weights_larger_than_the_budget_spill_and_change_no_bit(self):
        width = 100_000
        expected = self.infer(models.network(width), {"x": X}, "--tile", 2000)["y"]
        self.assert_close(expected, models.network_result(X, width))
        tight = ["--tile", 2000, "--memory", "2MiB", "--stats", "stats.json"]
        self.assert_same(self.infer("m.onnx", {"x": X}, *tight)["y"], expected)
        self.assertGreater(self.stats()["per_rank"][0]["spilled_bytes"], 0)
        self.assertLessEqual(self.stats()["per_rank"][0]["peak_bytes"], 2 << 20)

    def test_a_model_runs_on_a_device(self):
        y = self.infer(models.network(), {"x": X}, "--device", "opencl", "--stats", "stats.json")
        self.assert_close(y["y"], models.network_result(X))
        self.assertGreater(self.stats()["per_rank"][0]["bytes_uploaded"], 0)
        self.assertEqual(self.stats()["cpu_fallbacks"], {})

    def test_trainable_weights_are_a_packages_variables(self):
        self.tegula("compile", self.write(models.network()), "-o", "m.tgpkg", "--trainable")
        self.assertIn(
            "variables:\n  fc.bias: float32 (12,)\n  fc.weight: float32 (6, 12)\n",
            self.tegula("inspect", "m.tgpkg").stdout,
        )
        self.assert_close(self.infer("m.tgpkg", {"x": X})["y"], models.network_result(X))

    def test_an_op_that_only_looks_at_a_tracked_operand_does_not_stop_its_gradient(self):
        job = """
x = track(ones([2]))
print(grad(sum(x * onnx_op("CastLike", 17, array([3, 4]), x)), x)[1])
"""
        self.assertEqual(self.job(job).stdout, "4.0\n")

    def test_the_first_package_of_an_imported_model_still_runs(self):
        y = self.infer(FIXTURES / "network-version1.tgpkg", {"x": X})["y"]
        self.assert_close(y, models.network_result(X))

    def test_the_page_of_ops_is_current(self):
        self.assertEqual(
            (ROOT / "docs/imported-ops.md").read_text(encoding="utf-8"),
            self.tegula("functions", "--ops").stdout,
            "run: build/bin/tegula functions --ops > docs/imported-ops.md",
        )
