"""Writes the type stubs of the function table to the file that is named, or prints them."""

import sys
from ast import literal_eval
from pathlib import Path

from tegula._table import ENTRIES, NAMED_RESULTS, SPECIAL, Entry

HEAD = """\
# Written from the function table by: cmake --build build --target python_stubs

from collections.abc import Sequence
from typing import Any

from tegula import _results
from tegula._dtypes import DType, DTypeLike
from tegula._tensor import Lengths, PathLike, Tensor, TensorLike
"""

# A parameter's type by its name, where its default does not tell.
TYPES = {
    "TensorLike": "a append attn_mask b bias buckets condition dropout_key first gradient indices "
    "key labels logits max min obj prepend probabilities query running_mean running_var scalar "
    "sorter targets v value weight x x1 x2",
    "Sequence[TensorLike]": "arrays operands values",
    "Lengths": "axis destination dilation kernel_size normalized_shape padding repetitions shape "
    "shift source stride tile",
    "bool": "copy header",
    "DTypeLike": "dtype to",
    "int": "count k n n_cols n_rows num rank repeats seed",
    "float | Tensor": "correction eps fill_value high low p power rcond rtol scale start step stop",
    "str": "decimal delimiter device name",
}
TYPE_OF_NAME = {name: kind for kind, names in TYPES.items() for name in names.split()}
EXCEPTIONS = {
    "broadcast_arrays.arrays": "TensorLike",
    "getitem.key": "Any",
    "grad.x": "Tensor | Sequence[Tensor]",
    "load.path": "PathLike | Sequence[PathLike]",
    "matrix_norm.ord": "float | str",
    "meshgrid.arrays": "TensorLike",
    "permute_dims.axes": "Lengths",
    "save.path": "PathLike",
    "tensordot.axes": "int | Sequence[Lengths]",
    "vector_norm.ord": "float",
}
RESULTS = {
    "tuple[Tensor, ...]": "batch_norm_training broadcast_arrays grad_at meshgrid unstack",
    "bool": "can_cast isdtype",
    "DType": "result_type",
    "int": "rank_count",
    "str": "device_of",
    "None": "save tune_for_inference",
    "Any": "coreml_op grad known onnx_op qr",
}
RESULT_OF_NAME = {name: f"_results.{kind.__name__}" for name, kind in NAMED_RESULTS.items()}
RESULT_OF_NAME |= {name: kind for kind, names in RESULTS.items() for name in names.split()}


def annotated(function: str, parameter: str) -> str:
    if parameter == "*":
        return parameter
    starred, _, default = parameter.partition("=")
    name = starred.lstrip("*")
    by_default = "Any" if default in ("", "None") else type(literal_eval(default)).__name__
    kind = EXCEPTIONS.get(f"{function}.{name}", TYPE_OF_NAME.get(name, by_default))
    if default == "None" and kind != "Any":
        kind += " | None"
    return f"{starred}: {kind}" + (f" = {default}" if default else "")


def stub_of(entry: Entry) -> str:
    parameters = ", ".join(annotated(entry.name, each) for each in entry.all_parameters())
    result = RESULT_OF_NAME.get(entry.name, "Tensor")
    summary = entry.summary.replace("\\", "\\\\").replace('"""', "'''")
    padding = " " if summary.endswith('"') else ""
    return f'\ndef {entry.name}({parameters}) -> {result}:\n    """{summary}{padding}"""\n'


def stubs() -> str:
    return HEAD + "".join(stub_of(entry) for entry in ENTRIES if entry.name not in SPECIAL)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_text(stubs(), encoding="utf-8")
    else:
        sys.stdout.buffer.write(stubs().encode())
