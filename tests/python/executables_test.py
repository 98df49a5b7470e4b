"""Compiled functions, jobs, packages and imported models."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from numpy.testing import assert_allclose

import tegula as tg

X = np.arange(12.0).reshape(3, 4)


class Executables(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_function_with_a_free_dimension_becomes_a_package(self):
        def function(x, y):
            return {"mean": tg.sum(x * np.arange(4), axis=0) / x.shape[0], "twice": 2 * y}

        compiled = tg.compile(function, [("x", [-1, 4]), tg.Port("y", [], tg.int32)], cache_size=3)
        compiled.specialize([((5, 4), "float64"), ((), np.int32)])
        compiled.save(self.folder / "f.tgpkg", specializations=True)
        loaded = tg.load_executable(self.folder / "f.tgpkg")
        self.assertEqual(loaded.targets, [("mean", (4,), "float64"), ("twice", (), "int32")])
        self.assertEqual(loaded.specializations(), [[((5, 4), "float64"), ((), "int32")]])
        self.assertEqual(loaded.options()["cache_size"], 3)
        for mean, twice in (loaded(X, y=4), loaded.run_async({"y": 4, "x": X}).get()):
            assert_allclose(mean, np.mean(X * np.arange(4), axis=0))
            self.assertEqual(twice.item(), 8)
        self.assertRaisesRegex(tg.InputError, "feeds", loaded.run, {"x": X})
        self.assertRaisesRegex(tg.InputError, "no option 'speed'", loaded.run, [X, 4], speed=1)

    def test_runs_update_a_variable(self):
        total = tg.Variable("total", tg.zeros([4]))

        def step():
            tg.update(total, total.value() + tg.sum(tg.feed("x", [3, 4]), axis=0))
            tg.target("before", total.value())

        compiled = tg.compile(step)
        compiled(X)
        assert_allclose(compiled(X), X.sum(0))
        assert_allclose(compiled.variables["total"].value(), 2 * X.sum(0))
        self.assertEqual(compiled.updates, ["total"])
        self.assertIn("update(", compiled.dump())

    def test_a_job_takes_params_and_can_be_differentiated(self):
        compiled = tg.compile_job(
            "target('y', sum(feed('x', [-1, 4]) ** param('p')))", params={"p": 2}
        )
        x = tg.track(X)
        assert_allclose(tg.grad(compiled.apply([x])[0], x), 2 * X)
        self.assertEqual(compiled.output_types([((9, 4), "float64")]), [((), "float64")])

    def test_an_exception_in_the_function_arrives_as_itself(self):
        for kind in (KeyError, KeyboardInterrupt):

            def function(x, kind=kind):
                raise kind

            self.assertRaises(kind, tg.compile, function, [("x", [-1])])
        self.assertRaisesRegex(tg.InputError, "cannot read", tg.compile, bool, [("x", [])])

    def test_an_onnx_model_runs_and_trains(self):
        model = onnx.parser.parse_model("""
            <ir_version: 8, opset_import: ["" : 13]>
            net (float[N, 2] x) => (float[N, 1] y) <float[2, 1] w = {1.0, -2.0}> {
                product = MatMul(x, w)
                y = Relu(product)
            }""")
        onnx.save(model, self.folder / "net.onnx")
        x = np.float32([[3, 1], [1, 1]])
        self.assertEqual(tg.load_executable(self.folder / "net.onnx")(x=x).tolist(), [[1], [0]])
        net = tg.load_executable(self.folder / "net.onnx", trainable=True)
        (w,) = (tg.track(slot.value()) for slot in net.variables.values())
        self.assertEqual(tg.grad(tg.sum(net.apply_with([x], [w])[0]), w).tolist(), [[3], [1]])
        self.assertEqual(net.specialize_for([x]), [((2, 1), "float32")])
