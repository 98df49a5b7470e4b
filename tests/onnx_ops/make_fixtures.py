"""Writes fixtures/NAME.onnx, and beside it NAME.npz with its inputs and expected outputs.

It needs PyTorch, onnx, onnxscript and onnxruntime, which the tests themselves do not.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from networks import NETWORKS
from onnx import helper, numpy_helper
from single_ops import FEEDS, OPSETS

FOLDER = Path(__file__).with_name("fixtures")


def write(name, model, inputs, outputs):
    for item in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        item.ClearField("doc_string")
        item.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    onnx.save(model, FOLDER / f"{name}.onnx")
    arrays = {f"in.{key}": x for key, x in inputs.items()}
    arrays |= {f"out.{key}": x for key, x in outputs.items()}
    np.savez_compressed(FOLDER / f"{name}.npz", **arrays)


def port(name, array):
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, kind, array.shape)


def single_ops(opset, cases):
    """A model with a node for each case, its inputs, and ONNX Runtime's outputs."""
    nodes, constants, inputs = [], [], {}
    for number, (op, operands, count, attributes) in enumerate(cases):
        names = []
        for operand in operands:
            if operand is None:
                names.append("")
            elif isinstance(operand, str):
                inputs[operand] = FEEDS[operand]
                names.append(operand)
            else:
                names.append(f"c{len(constants)}")
                constants.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        made = [f"{op}{number}_{i}" for i in range(count)]
        nodes.append(helper.make_node(op, names, made, **attributes))
    made = [name for node in nodes for name in node.output]

    def model_with(targets):
        feeds = [port(*item) for item in inputs.items()]
        graph = helper.make_graph(nodes, "ops", feeds, targets, constants)
        stamp = [helper.make_opsetid("", opset)]
        return helper.make_model(graph, opset_imports=stamp, ir_version=10)

    untyped = model_with([helper.make_empty_tensor_value_info(name) for name in made])
    results = onnxruntime.InferenceSession(untyped.SerializeToString()).run(None, inputs)
    outputs = dict(zip(made, results, strict=True))
    return model_with([port(*item) for item in outputs.items()]), inputs, outputs


def exported(kind, opset, dynamo):
    """The model is traced on a batch of two, and then run on one of three."""
    torch.manual_seed(1)
    network = kind().eval()
    path = FOLDER / "draft.onnx"
    free = {"dynamic_shapes": [{0: "batch"}]} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(
        network,
        (network.example(2),),
        path,
        input_names=["x"],
        output_names=["y"],
        opset_version=opset,
        dynamo=dynamo,
        external_data=False,
        **free,
    )
    model = onnx.load(path)
    path.unlink()
    x = network.example(3)
    return model, {"x": x.numpy()}, {"y": network(x).detach().numpy()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for opset, cases in OPSETS.items():
        write(f"ops{opset}", *single_ops(opset, cases))
    for kind, traced_opset, dynamo_opset in NETWORKS:
        name = kind.__name__.lower()
        write(f"{name}_traced{traced_opset}", *exported(kind, traced_opset, False))
        write(f"{name}_dynamo{dynamo_opset}", *exported(kind, dynamo_opset, True))
