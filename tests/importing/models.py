"""Small ONNX models. Run as a script, it writes those that C++ tests and the fuzzer start from."""

from pathlib import Path

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

FIXTURES = Path(__file__).parent / "fixtures"


def node(op, inputs, outputs, **attributes):
    """Names are given with spaces between them, or as a list."""
    inputs, outputs = (n.split() if isinstance(n, str) else n for n in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, **attributes)


def port(name, shape=None, dtype="float32"):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def graph(nodes, inputs, outputs, constants=None):
    """A constant is an array, or a tensor that is ready."""
    tensors = [
        value if isinstance(value, TensorProto) else numpy_helper.from_array(np.array(value), name)
        for name, value in (constants or {}).items()
    ]
    return helper.make_graph(nodes, "graph", inputs, outputs, tensors)


def model(nodes, inputs, outputs, constants=None, opset=17, functions=()):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("own", 1)]
    whole = graph(nodes, inputs, outputs, constants)
    return helper.make_model(whole, opset_imports=opsets, functions=functions, ir_version=10)


def function(name, inputs, outputs, nodes, **more):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(), outputs.split(), nodes, opsets, **more)


def external(name, shape, location, **entries):
    tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def sparse(name, values, indices, shape):
    parts = (numpy_helper.from_array(np.array(part), name) for part in (values, indices))
    return helper.make_sparse_tensor(*parts, shape)


def adding(constant, shape=(3,)):
    """y = x + w."""
    ports = [port("x", shape)], [port("y", shape)]
    return model([node("Add", "x w", "y", name="sum")], *ports, {"w": constant})


def network_weights(width):
    """Element (i, j) is sin(i * width + j), and the bias is cos(j)."""
    weight = np.sin(np.arange(6 * width)).reshape(6, width)
    return weight.astype("float32"), np.cos(np.arange(width)).astype("float32")


def network(width=12):
    """y = tanh(flatten(x) @ weight + bias), with the flattening as exporters write it."""
    weight, bias = network_weights(width)
    nodes = [
        node("Shape", "x", "shape"),
        node("Constant", "", "zero", value_int=0),
        node("Gather", "shape zero", "rows"),
        node("Unsqueeze", "rows axes", "row_list"),
        node("Concat", "row_list rest", "flat_shape", axis=0),
        node("Reshape", "x flat_shape", "flat", name="/flatten"),
        node("MatMul", "flat fc.weight", "product"),
        node("Add", "product fc.bias", "sum"),
        node("Tanh", "sum", "y"),
    ]
    constants = {"axes": [0], "rest": [-1], "fc.weight": weight, "fc.bias": bias}
    return model(nodes, [port("x", ["batch", 2, 3])], [port("y", ["batch", width])], constants)


def network_result(x, width=12):
    weight, bias = network_weights(width)
    return np.tanh(x.reshape(len(x), 6) @ weight + bias)


def reshaping():
    """y = reshape(x, abs(shape)), where both are inputs."""
    nodes = [node("Abs", "shape", "lengths"), node("Reshape", "x lengths", "y", name="fold")]
    inputs = [port("x", ["n"]), port("shape", [2], "int64")]
    return model(nodes, inputs, [port("y", ["rows", "columns"])])


def choosing():
    """y = x * 2 if x has more than two elements, and otherwise x - 10."""

    def branch(op, number):
        return graph([node(op, "x k", "result")], [], [port("result")], {"k": np.float32(number)})

    nodes = [
        node("Size", "x", "size"),
        node("Greater", "size two", "is_long"),
        node("If", "is_long", "y", then_branch=branch("Mul", 2), else_branch=branch("Sub", 10)),
    ]
    return model(nodes, [port("x", ["n"])], [port("y", ["n"])], {"two": 2})


def calling():
    """y = leaky(leaky(x, 0.25), 0.5) + [0, 7, 0], and z = x, through the model's own functions."""
    leak = node("LeakyRelu", "a", "b")
    leak.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    default = [helper.make_attribute("slope", 0.5)]
    twice = [node("Leak", "x", "t", domain="own", slope=0.25), node("Leak", "t", "y", domain="own")]
    functions = [
        function("Leak", "a", "b", [leak], attribute_protos=default),
        function("Twice", "x", "y x", twice),
    ]
    nodes = [node("Twice", "x", "t z", domain="own"), node("Add", "t w", "y")]
    made = model(nodes, [port("x", [3])], [port("y", [3]), port("z", [3])], functions=functions)
    made.graph.sparse_initializer.append(sparse("w", np.float32([7]), [1], [3]))
    return made


if __name__ == "__main__":
    for make in (network, reshaping, choosing, calling):
        (FIXTURES / f"{make.__name__}.onnx").write_bytes(make().SerializeToString())
    outside = adding(external("w", [3], "weights", offset=4, length=12))
    (FIXTURES / "external.onnx").write_bytes(outside.SerializeToString())
