"""From other libraries' arrays, scalars and types to Tegula's."""

import os
from numbers import Real
from typing import Any

from tegula import _core
from tegula._dtypes import INTEGERS, type_name
from tegula._errors import ArgumentError
from tegula._tensor import Tensor, is_array

__all__ = ["from_dlpack"]

# Here a NumPy scalar keeps its type, as it does in NumPy. Elsewhere it is a plain number, since
# a tensor would have to be waited for.
OPERANDS = {"x", "x1", "x2", "condition", "obj", "min", "max", "first", "arrays_and_dtypes"}
LISTS_OF_LENGTHS = {"shape", "axis", "axes", "repetitions", "tile", "blocks"}
NUMPY_TYPES = {"bool", *INTEGERS, "float16", "float32", "float64"}


def from_numpy(array: Any) -> Tensor:
    import numpy

    if hasattr(array, "mask") and isinstance(array, numpy.ma.MaskedArray):
        raise ArgumentError("a tensor has no mask; fill the array first")
    array = numpy.asarray(array)
    is_bfloat16 = array.dtype.name == "bfloat16"
    if not is_bfloat16 and array.dtype.name not in NUMPY_TYPES:
        raise ArgumentError(f"a tensor cannot hold {array.dtype}")
    dense = numpy.asarray(array, array.dtype.newbyteorder("="), order="C")
    return _core.import_array(dense.view(numpy.uint16) if is_bfloat16 else dense, is_bfloat16)


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor with a copy of any array in the host's memory that has `__dlpack__`."""
    import numpy

    if isinstance(x, Tensor):
        tensor = x
    elif copy is False:
        raise BufferError("from_dlpack: a tensor's tiles are always a copy")
    elif str(getattr(x, "dtype", "")).endswith("bfloat16"):
        tensor = _core.import_array(x, False)
    else:
        tensor = from_numpy(numpy.from_dlpack(x))
    return tensor if device is None else tensor.to_device(device)


def adapt(value: Any, parameter: str, is_in_list: bool) -> object:
    """The extension calls this for an argument that is of none of a job's types."""
    if (name := type_name(value)) is not None:
        return name
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, range | zip | enumerate):
        return list(value)
    if is_array(value):
        is_number = getattr(value, "ndim", None) == 0
        keeps_type = parameter in OPERANDS and (not is_in_list or parameter == "arrays_and_dtypes")
        if parameter in LISTS_OF_LENGTHS or (is_number and not keeps_type):
            plain = value.tolist()
            if isinstance(plain, int | float | list):
                return plain
        speaks_numpy = hasattr(value, "__array_interface__") or not hasattr(value, "__dlpack__")
        return from_numpy(value) if speaks_numpy else from_dlpack(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, memoryview) or hasattr(value, "buffer_info"):
        return from_numpy(value)
    raise ArgumentError(f"'{parameter}' cannot be of the type {type(value).__name__}")
