"""Layer norm, GELU and attention in ONNX files: what is recognised, and that no result changes."""

import re

import numpy as np
import scipy.special
from importing import ImportTest
from onnx import helper, numpy_helper

LOWEST = np.finfo("f4").min


def old_softmax(x, axis=1):
    return scipy.special.softmax(x, tuple(range(axis % x.ndim, x.ndim)))


NUMPY = {
    "Add": np.add,
    "Cast": lambda x, to: x.astype("f4"),
    "Div": np.divide,
    "Erf": scipy.special.erf,
    "Identity": np.copy,
    "IsNaN": np.isnan,
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "Pow": lambda x, y: np.power(x, y).astype("f4"),
    "Reciprocal": np.reciprocal,
    "ReduceMean": lambda x, axes, keepdims=1: x.mean(tuple(axes), keepdims=bool(keepdims)),
    "Softmax": lambda x, axis=-1: scipy.special.softmax(x, axis),
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Where": np.where,
}


class Graph:
    """`graph.Add(x, 1)` adds a node and gives its output's name. NumPy computes alongside."""

    def __init__(self, opset):
        self.opset, self.nodes, self.values, self.inputs, self.constants = opset, [], {}, [], []
        self.random = np.random.default_rng(1)
        self.functions = NUMPY | ({"Softmax": old_softmax} if opset < 13 else {})

    def named(self, array):
        self.values[name := f"v{len(self.values)}"] = np.asarray(array)
        return name

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def input(self, *shape, array=None):
        self.inputs.append(self.named(self.floats(*shape) if array is None else array))
        return self.inputs[-1]

    def constant(self, value):
        name = self.named(np.asarray(value, getattr(value, "dtype", "f4")))
        self.constants.append(numpy_helper.from_array(self.values[name], name))
        return name

    def __getattr__(self, op):
        def add(*operands, **settings):
            names = [x if isinstance(x, str) else self.constant(x) for x in operands]
            with np.errstate(all="ignore"):
                result = self.named(self.functions[op](*map(self.values.get, names), **settings))
            self.nodes.append(helper.make_node(op, names, [result], **settings))
            return result

        return add

    def port(self, name):
        array = self.values[name]
        code = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, code, array.shape)

    def model(self, outputs):
        ports = [list(map(self.port, names)) for names in (self.inputs, outputs)]
        graph = helper.make_graph(self.nodes, "patterns", *ports, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])


def normalised(g, x, axes=(-1,), variance_axes=None, power=2, eps=1e-5, keepdims=1):
    deviation = g.Sub(x, g.ReduceMean(x, axes=list(axes), keepdims=keepdims))
    variance = g.ReduceMean(g.Pow(deviation, power), axes=list(variance_axes or axes))
    return g.Div(deviation, g.Sqrt(g.Add(variance, eps)))


def scores_of(g, batch=2):
    """With the values, as exporters give them: the heads are split off by permutations."""
    q, k, v = (g.input(batch, 5, 3, 4) for _ in range(3))
    product = g.MatMul(g.Transpose(q, perm=[0, 2, 1, 3]), g.Transpose(k, perm=[0, 2, 3, 1]))
    return product, g.Transpose(v, perm=[0, 2, 1, 3])


class Patterns(ImportTest):
    def check(self, graph, outputs, **calls):
        """`calls` counts the recognised functions."""
        path = self.write(graph.model(outputs))
        job = self.tegula("inspect", path, "--dump").stdout
        self.assertIn("tune_for_inference()", job)
        found = re.findall(r" = (standardize|gelu|gelu_tanh|attend)\(", job)
        self.assertEqual({name: found.count(name) for name in found}, calls)
        results = self.infer(path, {name: graph.values[name] for name in graph.inputs})
        for position, name in enumerate(outputs):
            with self.subTest(position):
                np.testing.assert_allclose(
                    results[name], graph.values[name], 1e-4, 1e-5, equal_nan=False, strict=True
                )

    def test_layer_norms_are_found_in_each_form_and_right_for_any_shapes(self):
        g = Graph(11)
        x, column = g.input(3, 4, 4), g.input(3, 1)
        mean = g.ReduceMean(x, axes=[2])
        variance = g.ReduceMean(g.Mul(*[g.Sub(x, mean)] * 2), axes=[2])
        scale = g.Reciprocal(g.Sqrt(g.Add([0.5], variance)))
        outputs = [
            g.Add(g.Mul(normalised(g, x), g.floats(4)), g.floats(4)),
            g.Add(g.floats(4), g.Mul(g.Identity(g.floats(4)), normalised(g, x, power=np.int64(2)))),
            g.Mul(scale, g.Sub(x, mean)),
            g.Mul(normalised(g, x, axes=[2, 1]), g.floats(4, 4)),
            g.Add(g.Mul(normalised(g, x, axes=[1]), g.floats(4)), g.floats(4)),
            g.Add(g.Mul(normalised(g, x), g.floats(2, 1, 4, 1)), g.floats(4)),
            g.Add(g.Mul(normalised(g, column), g.floats(4)), g.floats(4)),
            variance,
        ]
        self.check(g, outputs, standardize=7)

    def test_what_is_nearly_a_layer_norm_is_left_alone(self):
        g = Graph(13)
        x = g.input(4, 4)
        variance = g.ReduceMean(g.Pow(g.Sub(x, g.ReduceMean(g.input(4, 4), axes=[1])), 2), axes=[1])
        outputs = [
            normalised(g, x, variance_axes=[0]),
            normalised(g, x, power=4),
            normalised(g, x, keepdims=0),
            normalised(g, x, eps=[1, 2, 3, 4]),
            normalised(g, x, eps=[[[1]]]),
            g.Div(g.Sub(x, g.ReduceMean(x, axes=[1])), g.Sqrt(g.Add(variance, 1))),
        ]
        self.check(g, outputs)

    def test_gelu_is_found_with_its_products_in_any_order(self):
        g = Graph(17)
        x = g.Mul(g.input(3, 9), 3)
        gate = g.Erf(g.Div(x, 2**0.5))
        slope = (2 / np.pi) ** 0.5
        cubic = g.Mul(g.Add(x, g.Mul(g.Pow(x, 3), 0.044715)), slope)
        nested = g.Mul(g.Mul(x, slope), g.Add(1, g.Mul(g.Mul(0.044715, x), x)))
        outputs = [
            g.Mul(g.Mul(x, g.Add(gate, 1)), 0.5),
            g.Mul(x, g.Mul(0.5, g.Add(1, g.Erf(g.Mul(x, 0.5**0.5))))),
            g.Mul(g.Div(x, 2), g.Add(gate, 1)),
            g.Mul(g.Mul(x, 0.5), g.Add(g.Tanh(cubic), 1)),
            g.Mul(g.Mul(0.5, x), g.Add(1, g.Tanh(nested))),
            gate,
        ]
        self.check(g, outputs, gelu=3, gelu_tanh=2)

    def test_what_is_nearly_gelu_is_left_alone(self):
        g = Graph(17)
        x = g.input(3, 9)
        gate = g.Add(g.Erf(g.Div(x, 2**0.5)), 1)
        outputs = [
            g.Mul(g.Mul(x, gate), 0.501),
            g.Mul(g.Mul(x, gate), [[[0.5]]]),
            g.Mul(g.Mul(g.input(3, 9), gate), 0.5),
            g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 1.41)), 1)), 0.5),
            g.Mul(g.Mul(x, g.Add(g.Tanh(g.Div(x, 2**0.5)), 1)), 0.5),
        ]
        self.check(g, outputs)

    def test_attention_is_found_with_each_exporters_scales_and_masks(self):
        g = Graph(17)
        scores, v = scores_of(g)
        padding = g.input(array=np.where(g.floats(2, 1, 1, 5) > 0, 0, LOWEST).astype("f4"))
        causal = g.constant(np.tri(5, dtype=bool))
        hidden = g.input(array=np.arange(5) > np.arange(-1, 4)[:, None])
        q, k = g.Mul(g.input(2, 3, 5, 4), 0.7), g.Mul(g.input(2, 1, 4, 5), 0.7)
        blind = g.Softmax(g.Add(g.MatMul(q, k), g.Where(hidden, [-np.inf], [0])))
        chosen = g.Where(causal, g.Div(scores, g.input(array=np.float32(2))), g.Cast(LOWEST, to=1))
        weights = [
            g.Softmax(scores),
            g.Softmax(g.Add(g.Div(scores, 2), padding), axis=3),
            g.Where(g.IsNaN(blind), [0], blind),
            g.Cast(g.Softmax(g.Add(g.floats(3, 5, 5), chosen)), to=1),
            g.Softmax(g.Where(hidden, LOWEST, g.Add(g.Mul(0.5, scores), padding))),
        ]
        self.check(g, [*(g.MatMul(each, v) for each in weights), weights[1]], attend=5)

    def test_attention_is_right_where_shapes_keep_it_from_the_kernel(self):
        for opset in [11, 13]:
            g = Graph(opset)
            scores, v = scores_of(g, batch=1)
            weights = [
                g.Softmax(scores),
                g.Softmax(scores, axis=2),
                g.Softmax(g.Add(scores, g.input(2, 1, 1, 5)), axis=3),
                g.Softmax(g.Add(scores, g.input(2, 1, 1, 5, 5)), axis=3),
                g.Softmax(g.Div(scores, g.input(array=np.arange(1, 6, dtype="f4"))), axis=-1),
                g.Softmax(g.MatMul(g.input(4), g.input(4, 5)), axis=-1),
                g.Softmax(g.MatMul(g.input(5, 4), g.input(4)), axis=-1),
            ]
            self.check(g, [g.MatMul(each, v) for each in weights], attend=7)

    def test_a_query_that_sees_no_key_is_right_outside_the_kernel_too(self):
        g = Graph(17)
        g.functions["Cast"] = lambda x, to: x.astype(helper.tensor_dtype_to_np_dtype(to))
        scores, v = scores_of(g, batch=1)
        hidden = np.arange(5) > np.arange(-1, 4)[:, None]
        mask = g.input(array=np.where([[hidden], [hidden]], -np.inf, 0).astype("f4"))
        blind = g.Softmax(g.Add(scores, mask))
        wide = g.Where(hidden, np.finfo("f8").min, g.Cast(scores, to=11))
        weights = [g.Where(g.IsNaN(blind), [0], blind), g.Cast(g.Softmax(wide), to=1)]
        self.check(g, [g.MatMul(each, v) for each in weights], attend=2)

    def test_what_is_nearly_attention_is_left_alone(self):
        g = Graph(17)
        scores, v = scores_of(g)
        weights = [
            g.Softmax(g.Mul(g.Add(scores, g.input(5, 5)), 2)),
            g.Softmax(g.Where(np.tri(5, dtype=bool), scores, -1)),
            g.Softmax(g.Div(2, scores)),
            g.Softmax(g.Tanh(scores)),
            g.Where(g.IsNaN(scores), 0, g.Softmax(scores)),
        ]
        self.check(g, [g.MatMul(each, v) for each in weights])
