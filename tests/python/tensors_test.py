"""Tensors beside NumPy, their text, their errors, and the package's stubs."""

import copy
import inspect
import io
import pickle
import subprocess
import sys
import tempfile
import unittest
from functools import partial
from operator import methodcaller
from pathlib import Path

import numpy as np
from harness import ROOT
from numpy.testing import assert_allclose, assert_array_equal

import tegula as tg

NUMPY_TYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMPY_TYPES += ["bool", "float16", "float32", "float64"]
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "min", "max", "any", "all", "argmin", "argmax"]


class OnlyDLPack:
    def __init__(self, array):
        self.array = array
        self.dtype = array.dtype

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class BesideNumPy(unittest.TestCase):
    def test_every_type_and_layout_goes_there_and_back(self):
        for dtype in NUMPY_TYPES:
            whole = np.arange(24).reshape(2, 3, 4).astype(dtype)
            frozen = np.broadcast_to(whole[0, 0], (3, 4))
            for array in (whole, whole.T, whole[:, ::-2], whole[:0], whole[1, 1, 1, ...], frozen):
                with self.subTest(dtype=dtype, strides=array.strides):
                    assert_array_equal(np.asarray(tg.asarray(array)), array, strict=True)
                    assert_array_equal(np.from_dlpack(tg.from_dlpack(array)), array, strict=True)
            assert_array_equal(tg.asarray(whole.astype(whole.dtype.newbyteorder())), whole)

    def test_bfloat16_keeps_its_type_through_dlpack_and_pickle(self):
        x = tg.asarray([1.5, -2.0], dtype=tg.bfloat16)
        for again in (
            tg.from_dlpack(OnlyDLPack(x)),
            pickle.loads(pickle.dumps(x)),
            copy.deepcopy(x),
        ):
            self.assertEqual(again.dtype, "bfloat16")
            assert_array_equal(again.numpy(), np.float32([1.5, -2]), strict=True)

    def test_a_list_of_arrays_keeps_their_type(self):
        rows = [np.float32([1, 2]), np.float32([3, 4])]
        assert_array_equal(tg.asarray(rows).numpy(), np.stack(rows), strict=True)

    def test_arrays_and_tensors_share_no_memory(self):
        array = np.ones(3)
        x = y = tg.asarray(array)
        array[0] = x.numpy()[1] = 5
        y += 1
        self.assertEqual((x.tolist(), y.tolist()), ([1, 1, 1], [2, 2, 2]))
        self.assertRaises(ValueError, np.asarray, x, copy=False)
        self.assertRaises(BufferError, x.__dlpack__, copy=False)

    def test_numpys_operators_give_tensors_and_its_functions_arrays(self):
        x = tg.ones([2, 2], dtype=np.float32)
        for result in (np.ones(2) + x, np.eye(2) @ x, np.float32(2) * x, np.ones(2) < x):
            self.assertIsInstance(result, tg.Tensor)
        self.assertEqual([(x * np.float64(2)).dtype, (x * 2.0).dtype], [np.float64, tg.float32])
        self.assertEqual(np.sum(np.sqrt(x)), 4)
        self.assertTrue(np.allclose(x, 1))

    def test_methods_give_tensors_with_numpys_values(self):
        array = np.random.default_rng(1).integers(0, 4, (2, 3, 4)).astype(np.float64)
        calls = [methodcaller(name) for name in REDUCTIONS]
        calls += [methodcaller(name, 1, keepdims=True) for name in REDUCTIONS]
        calls += [methodcaller(name, axis=(0, 2), ddof=1) for name in ("var", "std")]
        calls += [methodcaller(name, axis=0, dtype=np.int32) for name in ("sum", "prod")]
        calls += [methodcaller("reshape", *shape) for shape in [(4, 6), ((4, -1),), (-1,)]]
        calls += [methodcaller("astype", np.int8), methodcaller("astype", bool, copy=False)]
        for call in calls:
            with self.subTest(call):
                result = call(tg.asarray(array))
                self.assertIsInstance(result, tg.Tensor)
                assert_allclose(result.numpy(), call(array), rtol=1e-12, strict=True)
        self.assertRaises(TypeError, tg.asarray(array).sum, axes=0)

    def test_numpys_functions_give_their_own_results_through_those_methods(self):
        array = np.random.default_rng(1).normal(size=(30, 40)).astype(np.float32)
        calls = [getattr(np, name) for name in REDUCTIONS]
        calls += [partial(function, axis=0, keepdims=True) for function in calls]
        calls += [
            partial(np.sum, where=array > 0, initial=1),
            partial(np.mean, dtype=np.float64),
            partial(np.std, ddof=1),
            lambda x: np.max(x, axis=1, out=np.empty(30, np.float32)),
            lambda x: np.reshape(x, -1),
            lambda x: np.reshape(x, (40, 30), order="F"),
        ]
        for call in calls:
            with self.subTest(call):
                result, expected = call(tg.asarray(array)), call(array)
                self.assertIs(type(result), type(expected))
                assert_array_equal(result, expected, strict=True)

    def test_numpys_numbers_serve_as_lengths_and_indices_without_a_wait(self):
        def function(x):
            return tg.sum(tg.reshape(x, np.array([2, 3])), axis=np.int8(0))[np.int64(1) :]

        self.assertEqual(tg.compile(function, [("x", [6])])(np.arange(6.0)).tolist(), [5, 7])

    def test_numbers_come_out_exactly(self):
        self.assertEqual(tg.full([1], 2**64 - 1, dtype="uint64").item(), 2**64 - 1)
        self.assertIs(tg.asarray(True).item(), True)
        self.assertEqual([10, 20][tg.asarray(1)], 20)
        self.assertEqual([row.tolist() for row in tg.eye(2)], [[1, 0], [0, 1]])
        self.assertEqual(
            [1 in tg.eye(2), 2 in tg.eye(2), tg.eye(2) == "text"], [True, False, False]
        )


class ArrayApi(unittest.TestCase):
    def test_the_namespace_has_types_limits_and_linalg(self):
        xp = tg.ones([1]).__array_namespace__(api_version="2023.12")
        for name in NUMPY_TYPES:
            dtype = getattr(xp, name)
            self.assertEqual(xp.zeros(2, dtype=dtype, device="cpu").dtype, np.dtype(name))
            if name.startswith("float"):
                for limit in ("bits", "eps", "max", "min", "smallest_normal"):
                    self.assertEqual(
                        getattr(xp.finfo(dtype), limit), getattr(np.finfo(name), limit)
                    )
            elif name != "bool":
                own, numpys = xp.iinfo(dtype), np.iinfo(name)
                self.assertEqual((own.min, own.max), (numpys.min, numpys.max))
        self.assertEqual(xp.result_type(xp.int8, np.uint8, 1), xp.int16)
        self.assertEqual(len(xp.__array_namespace_info__().dtypes(kind="integral")), 8)
        self.assertEqual(
            xp.linalg.svd(xp.asarray([[3.0, 0], [0, 4]], copy=True)).S.tolist(), [4, 3]
        )
        self.assertEqual(xp.linalg.qr(xp.eye(2), mode="r").shape, (2, 2))

    def test_import_star_leaves_pythons_own_uses_working(self):
        names = {}
        exec("from tegula import *", names)
        expression = (
            "bool(2), all(c == 'a' for c in 'aa'), any(['a']), max('ab', key=ord), pow(2, 5, 3)"
        )
        self.assertEqual(eval(expression, names), (True, True, True, "b", 2))
        self.assertEqual(names["max"](np.eye(2), axis=0).tolist(), [1, 1])


class Text(unittest.TestCase):
    def test_repr_shows_elements_shape_and_type(self):
        x = tg.asarray([[1, 2], [3, 4]], dtype="int8")
        self.assertEqual(repr(x), "Tensor([[1 2]\n        [3 4]], shape=(2, 2), dtype=int8)")
        self.assertIn("...", repr(tg.zeros([10**6, 10**6])))

    def test_repr_of_a_stand_in_waits_for_nothing(self):
        shown = []
        tg.compile(lambda x: shown.append(repr(x)) or x, [("x", [2], tg.float32)])
        self.assertEqual(shown[0], "Tensor(shape=(2,), dtype=float32)")

    def test_print_takes_pythons_keywords_and_any_object(self):
        stream, cycle = io.StringIO(), []
        cycle.append(cycle)
        tg.print({"a": 1}, cycle, tg.ones([2]), sep=None, end="", file=stream)
        self.assertEqual(stream.getvalue(), "{'a': 1} [[...]] [1. 1.]")


class Errors(unittest.TestCase):
    def test_each_has_the_class_that_python_would_give(self):
        x, cycle = tg.ones([2, 3]), []
        cycle.append(cycle)
        for kind, words, wrong in [
            (ValueError, r"matmul: shapes \(2, 3\)", lambda: x @ x),
            (IndexError, "index 2 is out of range", lambda: x[2]),
            (IndexError, "out of range", lambda: x[tg.asarray([5])].numpy()),
            (IndexError, "boolean mask", lambda: x[x > 0]),
            (TypeError, "'axis' must be a whole number", lambda: tg.sum(x, axis="a")),
            (TypeError, "cannot be of the type dict", lambda: tg.exp({})),
            (TypeError, "complex128", lambda: tg.asarray(np.ones(2) * 1j)),
            (TypeError, "mask", lambda: tg.asarray(np.ma.ones(2))),
            (ValueError, "nest", lambda: tg.asarray(cycle)),
            (ValueError, "neither true nor false", lambda: bool(x)),
            (FileNotFoundError, "absent.npy", lambda: tg.load(Path("absent.npy"))),
            (tg.LinAlgError, "singular", lambda: tg.inv(tg.zeros([2, 2])).numpy()),
        ]:
            with self.subTest(words), self.assertRaisesRegex(kind, words) as caught:
                wrong()
            self.assertIsInstance(caught.exception, tg.Error)
        for wrong in (lambda: x + None, lambda: tg.exp(), tg.Tensor, lambda: x.__setitem__(0, 1)):
            self.assertRaises(TypeError, wrong)
        self.assertRaises(OverflowError, lambda: x + 2**70)
        self.assertEqual(float(tg.sum(x)), 6)


class Facilities(unittest.TestCase):
    def test_files_take_paths_that_are_not_utf8(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "\udcff.npy"
        tg.save(path, np.eye(2))
        assert_array_equal(tg.load([path, path]), np.tile(np.load(path), (2, 1)))

    def test_a_profile_counts_a_products_work(self):
        x = tg.keep(tg.ones([50, 50]))
        found = tg.profile(lambda: x @ x)
        self.assertEqual(max(op.flops for op in found.ops), 2 * 50**3)
        self.assertIn("GFLOP/s", str(found))

    def test_devices_have_names(self):
        tg.check_devices()
        self.assertEqual([tg.current_device(), tg.ones([1]).to_device("auto").device], ["cpu"] * 2)


class Stubs(unittest.TestCase):
    def test_they_are_current(self):
        written = subprocess.check_output(
            [sys.executable, "-P", ROOT / "runtime/python/write_stubs.py"]
        )
        stubs = (ROOT / "runtime/python/tegula/_functions.pyi").read_bytes()
        self.assertTrue(written == stubs, "run: cmake --build build --target python_stubs")

    def test_every_public_function_class_and_method_has_a_docstring(self):
        def public(owner):
            return [(name, x) for name, x in inspect.getmembers(owner) if not name.startswith("_")]

        for name, member in public(tg) + public(tg.nn):
            if inspect.isfunction(member) or inspect.isclass(member):
                methods = [x for _, x in public(member) if inspect.isfunction(x)]
                for each in (member, *methods):
                    self.assertTrue(inspect.getdoc(each), f"{name}: {each}")
        self.assertEqual(str(inspect.signature(tg.take)), "(x, indices, axis=None)")
