"""The function table's examples, and printed arrays, against NumPy 2."""

import math

import numpy as np
from harness import CommandTest


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.sum(np.exp(x), axis=axis, keepdims=True)


def argsort(x, axis=-1, descending=False, stable=True):
    return np.argsort(-x if descending else x, axis=axis, stable=stable)


def sort(x, axis=-1, descending=False, stable=True):
    return np.take_along_axis(x, argsort(x, axis, descending, stable), axis)


# NumPy's functions, and in its terms those that it lacks or calls differently.
FUNCTIONS = {name: getattr(np, name) for name in np.__all__} | {
    "argsort": argsort,
    "sort": sort,
    "sigmoid": sigmoid,
    "softmax": softmax,
    "log_softmax": lambda x, axis=-1: np.log(softmax(x, axis)),
    "relu": lambda x: np.maximum(x, 0),
    "erf": np.vectorize(math.erf),
    "gelu": np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2),
    "getitem": lambda x, key: x[key],
    "isdtype": lambda dtype, kind: np.isdtype(np.dtype(dtype), kind),
    "clone": np.copy,
    "retile": lambda x, tile: x,
    "linalg": np.linalg,
}


class LikeNumPy(CommandTest):
    def load_lines(self, arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
        return [f"{name} = load('{name}.npy')" for name in arrays]

    def test_every_example_has_numpys_value_and_type(self):
        chance = np.random.default_rng(1)
        shapes = {"x": (5, 7), "y": (5, 7), "v": 7, "t": (3, 4, 5)}
        operands = {name: chance.random(shape) for name, shape in shapes.items()}
        operands["k"] = chance.integers(0, 5, (5, 7))
        expected = {}
        for line in self.tegula("functions", "--examples").stdout.splitlines():
            name, example = line.split("\t")
            if name in FUNCTIONS and "bfloat16" not in example:
                with self.subTest(example), np.errstate(all="ignore"):
                    value = eval(example, FUNCTIONS | operands)
                    if isinstance(value, tuple | list):
                        expected |= {f"({example})[{i}]": item for i, item in enumerate(value)}
                    else:
                        expected[example] = value
        self.assertGreater(len(expected), 150)

        tensors = [e for e in expected if isinstance(expected[e], np.ndarray | np.generic)]
        others = [example for example in expected if example not in tensors]
        lines = self.load_lines(operands)
        lines += [f"save('{i}.npy', {example})" for i, example in enumerate(tensors)]
        lines += [f"print({example})" for example in others]
        printed = self.job("\n".join(lines), "--tile", 3).stdout.splitlines()
        self.assertEqual(printed, [str(expected[example]) for example in others])
        for i, example in enumerate(tensors):
            with self.subTest(example):
                got, wanted = np.load(self.folder / f"{i}.npy"), expected[example]
                self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
                slack = 64 * np.finfo(got.dtype).eps if got.dtype.kind == "f" else 0
                np.testing.assert_allclose(got, wanted, rtol=slack, atol=slack)

    def test_arrays_print_as_in_numpy(self):
        chance = np.random.default_rng(2)
        arrays = [
            np.array([1.5, np.nan, -np.inf, -0.0, 100]),
            np.array([1e-300, 1.25, np.nan]),
            np.array([np.nan, np.inf]),
            np.array([0.999999999, 0.1 + 0.2]),
            np.array([0, 2**64 - 1], dtype="uint64"),
            np.array([0.1, 2.5, 3], dtype="float16"),
            np.ones(3, dtype=bool),
            np.zeros((0, 3)),
            np.zeros((2, 2)),
            *(np.array(0.1, dtype=dtype) for dtype in ("float16", "float32", "float64", "bool")),
        ]
        for shape in [(1,), (50,), (3, 17), (2, 3, 4), (1001,), (40, 50), (400, 3), (7, 6, 8, 9)]:
            normal = chance.normal(size=shape)
            arrays += [normal, normal * 1e9, normal > 0, (normal * 1000).astype("int16")]
            arrays += [normal.round(1), (normal + 9).astype("float32")]
        named = {f"a{i}": array for i, array in enumerate(arrays)}
        lines = self.load_lines(named) + [f"print({name}, end=';')" for name in named]
        printed = self.job("\n".join(lines), "--tile", 16).stdout.split(";")[:-1]
        for text, array in zip(printed, arrays, strict=True):
            with self.subTest(shape=array.shape, dtype=array.dtype):
                self.assertEqual(text, str(array))
