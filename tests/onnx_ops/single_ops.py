"""Nodes for what opsets 18 to 21 add, and for settings that ONNX's older cases leave out."""

import numpy as np

RANDOM = np.random.default_rng(1)


def floats(*numbers):
    return np.array(numbers, np.float32)


def noise(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


FEEDS = {
    "matrix": noise(4, 5),
    "signal": noise(2, 4, 5),
    "image": noise(2, 2, 4, 5),
    "volume": noise(1, 2, 3, 4, 3),
    "whole": RANDOM.integers(-9, 9, (4, 5), np.int32),
    "bytes": RANDOM.integers(0, 256, (4, 6), np.uint8),
    "truths": RANDOM.random((4, 5)) < 0.7,
    "halves": noise(4, 5).astype(np.float16),
    "nothing": noise(2, 0, 3),
    "places": RANDOM.integers(-4, 4, (6, 3)),
}


def case(op, *operands, outputs=1, **attributes):
    """An operand is the name of a feed, a constant, or None."""
    return op, operands, outputs, attributes


def resize(scales=None, sizes=None, transform="half_pixel", roi=None, **attributes):
    attributes["coordinate_transformation_mode"] = transform
    return case("Resize", "image", roi, scales, sizes, axes=[2, 3], **attributes)


def recurrent(op, gates, *rest, **attributes):
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = [noise(ways, gates * 2, 5), noise(ways, gates * 2, 2), noise(ways, gates * 4)]
    outputs = 3 if op == "LSTM" else 2
    return case(op, "signal", *weights, *rest, outputs=outputs, hidden_size=2, **attributes)


REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
LENGTHS = np.array([2, 1, 2, 1], np.int32)
WINDOW = {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 0, 0, 2]}

OPSETS = {
    18: [
        *(case(f"Reduce{kind}", "signal", [-1, 0], keepdims=0) for kind in REDUCTIONS),
        *(case(f"Reduce{kind}", "nothing", [1]) for kind in REDUCTIONS if kind != "Mean"),
        case("ReduceMean", "matrix", noop_with_empty_axes=1),
        case("ReduceMean", "whole"),
        *(case(f"Bitwise{kind}", "whole", np.int32(6)) for kind in ["And", "Or", "Xor"]),
        case("BitwiseNot", "bytes"),
        case("Div", "whole", np.int32(-4)),
        case("Mish", "matrix"),
        case("Pow", "matrix", np.float32(3)),
        case("Split", "matrix", outputs=3, axis=1, num_outputs=3),
        case("Slice", "matrix", [-9, 3], [-20, -9], [0, 1], [-1, -2]),
        case("Pad", "matrix", [2, -1], np.float32(7), [-1]),
        case("CenterCropPad", "signal", [7, 2], axes=[1, 2]),
        case("Col2Im", noise(1, 12, 6), [4, 6], [2, 3], strides=[2, 2], pads=[1, 0, 1, 0]),
        case("GroupNormalization", "signal", noise(2), noise(2), num_groups=2),
        case("LpPool", "image", p=3, dilations=[2, 1], ceil_mode=1, **WINDOW),
        case("Gather", "matrix", "places"),
        case("Gather", "signal", -2, axis=2),
        case("GatherND", "signal", [[[3], [-1]], [[0], [2]]], batch_dims=1),
        *(
            case("ScatterElements", "matrix", "places", noise(6, 3), reduction=kind)
            for kind in ["none", "add", "mul", "max", "min"]
        ),
        case("ScatterND", "whole", [[1], [3], [1]], FEEDS["whole"][:3], reduction="add"),
        case("ScatterND", "signal", [[1, 2], [0, -1], [1, 2]], noise(3, 5), reduction="max"),
        resize(sizes=[2, 3], mode="linear", antialias=1),
        resize(floats(0.8, 0.5), mode="cubic", antialias=1, exclude_outside=1),
        resize(sizes=[3, 7], keep_aspect_ratio_policy="not_larger"),
        resize(floats(1.4, 0.7), transform="align_corners", mode="linear"),
    ],
    19: [
        case("Pad", "matrix", [5, 1, 0, 7], mode="wrap"),
        case("AveragePool", "image", dilations=[2, 1], **WINDOW),
        case("AveragePool", "image", count_include_pad=1, ceil_mode=1, **WINDOW),
        case("MaxPool", "image", outputs=2, dilations=[2, 1], ceil_mode=1, **WINDOW),
        case("MaxPool", "volume", outputs=2, kernel_shape=[2, 3, 2], auto_pad="SAME_LOWER"),
        case("Conv", "image", noise(4, 1, 2, 3), noise(4), group=2, **WINDOW),
        case("Conv", "volume", noise(2, 1, 2, 2, 2), group=2, pads=[1, 0, 0, 0, 1, 0]),
        case("ConvTranspose", "image", noise(2, 1, 2, 3), noise(2), group=2, **WINDOW),
        case("ConvTranspose", "signal", noise(4, 2, 3), strides=[3], dilations=[2]),
        resize(floats(1.3, 0.7), transform="half_pixel_symmetric", mode="linear"),
        case("Cast", "halves", to=1, saturate=1),
        case("Einsum", "signal", "matrix", noise(5), equation="...ij,kj,j->k...i"),
        case("Einsum", noise(3, 2, 3), noise(2, 1), equation="iji,jb"),
        recurrent("LSTM", 4, LENGTHS, *noise(2, 2, 4, 2), noise(2, 6), direction="bidirectional"),
        recurrent("LSTM", 4, input_forget=1, clip=0.8),
        recurrent("GRU", 3, LENGTHS, direction="reverse", linear_before_reset=1),
        recurrent("RNN", 1, activations=["Relu"]),
    ],
    20: [
        case("Gelu", "matrix"),
        case("Gelu", "matrix", approximate="tanh"),
        case("ReduceMin", "truths", [0]),
        case("IsInf", "halves"),
        case("AffineGrid", noise(2, 2, 3), [2, 1, 3, 4]),
        case("AffineGrid", noise(1, 3, 4), [1, 1, 2, 3, 2], align_corners=1),
        case("GridSample", "volume", noise(1, 2, 2, 3, 3), padding_mode="reflection"),
        case("GridSample", "image", noise(2, 2, 3, 2), mode="cubic", align_corners=1),
        case("GridSample", "image", noise(2, 2, 3, 2), mode="nearest", padding_mode="border"),
        case("DFT", noise(2, 5, 3, 1), 6, 1, onesided=1),
        case("DFT", noise(2, 5, 2), inverse=1),
    ],
    21: [
        case("GroupNormalization", "signal", noise(4), noise(4), num_groups=2),
        case("QuantizeLinear", "matrix", np.float32(3e-5), np.int16(-3)),
        case("QuantizeLinear", "matrix", abs(noise(4, 3)) / 50, block_size=2, output_dtype=3),
        case("DequantizeLinear", "bytes", noise(4, 2), FEEDS["bytes"][:, :2], block_size=3),
        case("DequantizeLinear", "bytes", noise(4), axis=0),
        case("MatMulInteger", "bytes", FEEDS["bytes"].T, np.uint8(100), FEEDS["bytes"][:, 0]),
        case("Shape", "volume", start=-3, end=9),
        case("Transpose", "nothing"),
    ],
}
