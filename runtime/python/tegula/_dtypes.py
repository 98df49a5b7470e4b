"""Element types, and the constants of jobs."""

import math
import sys
from typing import Protocol

__all__ = [
    "DType",
    "DTypeLike",
    "bfloat16",
    "e",
    "finfo",
    "float16",
    "float32",
    "float64",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "nan",
    "newaxis",
    "pi",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

nan, inf, pi, e = math.nan, math.inf, math.pi, math.e
newaxis = None


class NumPyDType(Protocol):
    @property
    def name(self) -> str: ...


DTypeLike = str | type | NumPyDType
PYTHON_TYPES: dict[type, str] = {bool: "bool", int: "int64", float: "float64"}


def type_name(value: object) -> str | None:
    """The name of one of Python's or NumPy's element types, and None for anything else."""
    if isinstance(value, type) and value in PYTHON_TYPES:
        return PYTHON_TYPES[value]
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return None
    is_scalar_type = isinstance(value, type) and issubclass(value, numpy.generic)
    return numpy.dtype(value).name if is_scalar_type or isinstance(value, numpy.dtype) else None


class DType(str):
    """An element type. It is its name, as in a job, and equals NumPy's type of that name."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str(self) == (str(other) if isinstance(other, str) else type_name(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def name(self) -> str:
        """As a plain string."""
        return str(self)


int8, int16, int32, int64 = (DType(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (DType(f"float{bits}") for bits in (16, 32, 64))
bfloat16 = DType("bfloat16")

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
# Bits in all, and in the fraction.
FLOATS = {float16: (16, 10), bfloat16: (16, 7), float32: (32, 23), float64: (64, 52)}


def _dtype_of(value: object) -> DType:
    return DType(type_name(value) or str(getattr(value, "dtype", value)))


class finfo:
    """The limits of a floating type, or of a tensor's."""

    def __init__(self, type: object, /) -> None:
        self.dtype = _dtype_of(type)
        if self.dtype not in FLOATS:
            raise ValueError(f"finfo: {self.dtype} is no floating type")
        self.bits, fraction = FLOATS[self.dtype]
        largest_exponent = (1 << (self.bits - fraction - 2)) - 1
        self.eps = math.ldexp(1, -fraction)
        self.max = math.ldexp(2 - self.eps, largest_exponent)
        self.min = -self.max
        self.smallest_normal = math.ldexp(1, 1 - largest_exponent)


class iinfo:
    """The limits of an integer type, or of a tensor's."""

    def __init__(self, type: object, /) -> None:
        self.dtype = _dtype_of(type)
        if self.dtype not in INTEGERS:
            raise ValueError(f"iinfo: {self.dtype} is no integer type")
        self.bits = int(self.dtype.rpartition("t")[2])
        self.min = 0 if self.dtype.startswith("u") else -(1 << (self.bits - 1))
        self.max = self.min + (1 << self.bits) - 1
