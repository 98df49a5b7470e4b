"""Writes Core ML packages field by field: damaged ones, and ops that PyTorch does not lead to."""

import json
import struct

import numpy as np

MODEL = "Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"
CODES = {"bool": 1, "float16": 10, "float32": 11, "int8": 21, "int32": 23, "uint8": 31}
STRING = 2


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, *parts):
    """A whole number, or a message or text made of the parts."""
    if parts and isinstance(parts[0], int):
        return varint(number << 3) + varint(parts[0])
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def entry(number, key, *value):
    return field(number, field(1, key), field(2, *value))


def tensor_type(code, shape):
    axes = [field(3, field(2) if n is None else field(1, field(1, n))) for n in shape]
    return field(1, field(1, code), field(2, len(shape)), *axes)


def immediate(value):
    """Python's numbers become float32 and int32."""
    if isinstance(value, str):
        code, shape, elements = STRING, (), field(4, field(1, value))
    else:
        x = np.asarray(value)
        x = x.astype({"float64": "f4", "int64": "i4"}.get(x.dtype.name, x.dtype))
        code, shape = CODES[x.dtype.name], x.shape
        numbers = b"".join(map(varint, x.ravel().tolist())) if code in (1, 23) else x.tobytes()
        elements = field({1: 3, 11: 1, 23: 2}.get(code, 7), field(1, numbers))
    return field(2, tensor_type(code, shape)) + field(3, field(1, elements))


def blob(shape, offset=64, file="@model_path/weights/weight.bin", code=CODES["float32"]):
    """A value whose elements lie in a file."""
    return field(2, tensor_type(code, shape)) + field(5, field(1, file), field(2, offset))


def weight_file(elements, size=None, offset=128):
    """One float32 weight, whose record is at offset 64."""
    record = struct.pack("<IIQQ", 0xDEADBEEF, 2, size or elements.nbytes, offset)
    return struct.pack("<II", 1, 2).ljust(64, b"\0") + record.ljust(64, b"\0") + elements.tobytes()


class Name(str):
    """That of a value. Any other string is a constant."""


class Program:
    def __init__(self, opset="CoreML8"):
        self.opset = opset
        self.inputs, self.operations = [], []

    def input(self, name, shape, dtype="float32"):
        self.inputs.append(entry(1, name, tensor_type(CODES[dtype], shape)))
        return Name(name)

    def op(self, kind, name, **arguments):
        """An argument is a name, a constant, the bytes of a value, or a tuple of those."""

        def binding(x):
            if isinstance(x, Name):
                return field(1, field(1, x))
            return field(1, field(2, x if isinstance(x, bytes) else immediate(x)))

        inputs = [
            entry(2, key, *map(binding, x if isinstance(x, tuple) else [x]))
            for key, x in arguments.items()
        ]
        outputs = [field(3, field(1, each)) for each in name.split()]
        self.operations.append(field(3, field(1, kind), *inputs, *outputs))
        return Name(name)

    def model(self, *outputs, description=b"", function="main"):
        block = entry(3, self.opset, *[field(2, name) for name in outputs], *self.operations)
        program = entry(2, function, *self.inputs, field(2, self.opset), block)
        return field(1, 9) + field(2, description) + field(502, program)


def manifest(path="com.apple.CoreML/model.mlmodel"):
    return json.dumps({"rootModelIdentifier": "m", "itemInfoEntries": {"m": {"path": path}}})


def write_package(folder, model, weights=b""):
    (folder / WEIGHTS).parent.mkdir(parents=True, exist_ok=True)
    (folder / "Manifest.json").write_text(manifest())
    (folder / MODEL).write_bytes(model)
    (folder / WEIGHTS).write_bytes(weights)
    return folder
