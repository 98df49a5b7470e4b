"""Seeded random programs, run step by step beside NumPy."""

import operator
import unittest
import warnings

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import tegula as tg

DTYPES = ["float64", "float32", "int64", "int32", "int8", "uint8", "bool"]
SHAPES = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)
OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "and_",
    "or_",
    "xor",
]
UNARY = [
    "abs",
    "negative",
    "square",
    "sign",
    "floor",
    "ceil",
    "round",
    "sqrt",
    "isnan",
    "logical_not",
]
SMOOTH = ["exp", "tanh", "sin", "log1p"]
REDUCTIONS = [
    "sum",
    "prod",
    "mean",
    "var",
    "max",
    "min",
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
]


def setUpModule():
    tg.configure(tile=2, local_ranks=3, threads=1)


def fresh(draw, shape):
    """Multiples of a quarter, on which most steps are exact."""
    chance = np.random.default_rng(draw(st.integers(0, 1000)))
    dtype = draw(st.sampled_from(DTYPES))
    numbers = chance.integers(-12 if dtype[0] in "fi" else 0, 13, shape)
    return np.asarray(
        numbers / 4 if dtype[0] == "f" else numbers % 2 if dtype == "bool" else numbers
    ).astype(dtype)


def binary(draw, x):
    function = getattr(operator, draw(st.sampled_from(OPERATORS)))
    shape = draw(npst.broadcastable_shapes(x.shape, max_dims=3, min_side=0))
    other = draw(st.sampled_from([fresh(draw, shape), fresh(draw, ())[()], 3, 0.5, True]))
    is_first, is_converted = draw(st.booleans()), draw(st.booleans())

    def step(xp, y):
        operand = xp.asarray(other) if is_converted else other
        return function(y, operand) if is_first else function(operand, y)

    return step


def unary(draw, x):
    name = draw(st.sampled_from(UNARY + SMOOTH * (x.dtype.kind == "f")))
    # NumPy rounds truth values in float16, where the array API standard keeps the type.
    dtype = "int8" if x.dtype == bool and name == "round" else x.dtype
    return lambda xp, y: getattr(xp, name)(xp.astype(y, dtype))


def axis_of(draw, x):
    return draw(st.integers(-x.ndim, x.ndim - 1)) if x.ndim else None


def reduction(draw, x):
    name, keepdims = draw(st.sampled_from(REDUCTIONS)), draw(st.booleans())
    axis = draw(st.sampled_from([None, axis_of(draw, x)]))
    return lambda xp, y: getattr(xp, name)(y, axis=axis, keepdims=keepdims)


def indexing(draw, x):
    key = draw(npst.basic_indices(x.shape, allow_newaxis=x.ndim < 3))
    if x.size and x.ndim and draw(st.booleans()):
        key = draw(
            npst.integer_array_indices(
                x.shape, result_shape=npst.array_shapes(max_dims=2, max_side=3)
            )
        )
    return lambda xp, y: y[key]


def product(draw, x):
    other = fresh(
        draw, (*x.shape[-1:], *draw(npst.array_shapes(min_dims=0, max_dims=1, max_side=5)))
    )
    return lambda xp, y: y @ other if x.ndim else y * other


def rearrangement(draw, x):
    order, axis = draw(st.permutations(range(x.ndim))), axis_of(draw, x)
    choices = [
        lambda xp, y: xp.permute_dims(y, order),
        lambda xp, y: xp.reshape(y, x.shape[::-1]),
        lambda xp, y: xp.flip(y, axis=axis),
        lambda xp, y: xp.roll(y, 3, axis=axis),
        lambda xp, y: xp.concat([y, y], axis=axis),
        lambda xp, y: xp.sort(xp.reshape(y, (-1,))),
        lambda xp, y: xp.cumulative_sum(xp.reshape(y, (-1,))),
        lambda xp, y: xp.where(y > 0, y, 1),
    ]
    return draw(st.sampled_from(choices))


KINDS = st.sampled_from([binary, binary, unary, reduction, indexing, product, rearrangement])
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


class BesideNumPy(unittest.TestCase):
    def assert_close(self, tensor, array, scale):
        self.assertIsInstance(tensor, tg.Tensor)
        self.assertEqual((tensor.shape, tensor.dtype), (array.shape, array.dtype))
        if array.dtype.kind != "f":
            np.testing.assert_array_equal(tensor.numpy(), array)
            return
        tolerance = 100 * float(np.finfo(array.dtype).eps)
        np.testing.assert_allclose(tensor.numpy(), array, tolerance, tolerance * scale)

    @settings(SEEDED, max_examples=300)
    @given(st.data())
    def test_programs_have_numpys_shapes_types_and_values(self, data):
        first = array = fresh(data.draw, data.draw(SHAPES))
        tensor, steps = tg.asarray(array), []
        for _ in range(data.draw(st.integers(1, 6))):
            step = data.draw(KINDS)(data.draw, array)
            try:
                with warnings.catch_warnings(action="ignore"):
                    expected = np.asarray(step(np, array))
            except (TypeError, ValueError):
                continue
            tensor = step(tensor.__array_namespace__(), tensor)
            finite = np.abs(array[np.isfinite(array)].astype(float))
            self.assert_close(tensor, expected, 1 + float(finite.sum()))
            # Going on from the tensor's own rounding keeps comparisons and floors in step.
            array = tensor.numpy()
            steps.append(step)

        whole = tg.asarray(first)
        for step in steps:
            whole = step(tg, whole)
        if sum(step.__qualname__.startswith("product") for step in steps) < 2:
            np.testing.assert_array_equal(whole.numpy(), array, "fused, it has other bits")

    @settings(SEEDED, max_examples=40)
    @given(st.integers(0, 1000), st.lists(st.integers(0, 4), min_size=1, max_size=5))
    def test_gradients_agree_with_numpys_complex_steps(self, seed, choices):
        x, w, direction = np.random.default_rng(seed).normal(size=(3, 3, 3))

        def function(xp, y):
            for choice in choices:
                y = [xp.tanh(y), y @ w, y * y.T, y - xp.mean(y, axis=0), y[::-1] + xp.sin(y)][
                    choice
                ]
            return xp.sum(y * w)

        _, gradient = tg.value_and_grad(lambda y: function(tg, y), tg.asarray(x))
        slope = function(np, x + 1e-30j * direction).imag / 1e-30
        np.testing.assert_allclose(float(tg.sum(gradient * direction)), slope, 1e-8, 1e-9)
