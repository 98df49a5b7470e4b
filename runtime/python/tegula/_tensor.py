"""The tensor class."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, Self, TypeAlias, TypeVar, Union, cast

from tegula import _core
from tegula._core import call
from tegula._dtypes import INTEGERS, DType, DTypeLike, bfloat16, float32
from tegula._errors import ArgumentError
from tegula._jobs import script

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Tensor", "TensorLike"]


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


TensorLike: TypeAlias = Union["Tensor", float, Sequence[Any], SupportsArray]
"""A tensor, a number, nested lists of numbers, or another library's array."""
Lengths: TypeAlias = int | Sequence[int]
PathLike: TypeAlias = str | os.PathLike[str]
Method = TypeVar("Method", bound=Callable[..., "Tensor"])

DLPACK_CPU = (1, 0)


def is_array(value: object) -> bool:
    """Whether it is a tensor, or an array or scalar of NumPy's or another library's."""
    return hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")


def _unary(name: str) -> Callable[[Tensor], Tensor]:
    def operator(self: Tensor) -> Any:
        return call(name, (self,))

    operator.__doc__ = f"See `{name}`."
    return operator


def _binary(name: str, *, is_reflected: bool = False) -> Callable[[Tensor, TensorLike], Tensor]:
    def operator(self: Tensor, other: TensorLike) -> Any:
        if not isinstance(other, OPERANDS) and not is_array(other):
            return NotImplemented
        return call(name, (other, self) if is_reflected else (self, other))

    operator.__doc__ = f"See `{name}`."
    return operator


def _serves_numpy(keyword: str) -> Callable[[Method], Method]:
    """For a method that NumPy's function of the same name calls, always with `keyword`.

    Such a call goes to an array of the elements, so it gives NumPy's own result, whatever else it
    asks for.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def either(self: Tensor, *arguments: object, **keywords: object) -> Any:
            if keyword in keywords:
                return getattr(self.numpy(), method.__name__)(*arguments, **keywords)
            return method(self, *arguments, **keywords)

        return cast(Method, either)

    return decorate


class Tensor(_core.Handle):
    """A handle to an immutable dense value, whose tiles are spread over the ranks.

    Operators and functions return at once. Using the elements waits for them: as text, as a
    number, as a truth value or as an array. `x += y` gives `x` a new value, and changes no other.
    """

    __slots__ = ()
    __module__ = "tegula"
    # NumPy's operators give way to this class's, and its functions read the elements.
    __array_priority__ = 1000.0

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a tensor with asarray, zeros, load or another function")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape()

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape())

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape())

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return DType(self._dtype())

    @property
    def device(self) -> str:
        """The kind of device on which the value lies."""
        return self._device()

    @property
    def tile_shape(self) -> tuple[int, ...]:
        """The shape of a whole tile. The last tile along an axis may be shorter."""
        return self._tile()

    @property
    def T(self) -> Tensor:
        """The same value with its axes reversed."""
        return call("transpose", (self,))

    @property
    def mT(self) -> Tensor:
        """The same value with its last two axes swapped."""
        return call("matrix_transpose", (self,))

    def to_device(self, device: str, /, *, stream: None = None) -> Tensor:
        """The same value on "cpu", "cuda" or "opencl"."""
        return call("to_device", (self, device))

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        """The elements in another type. A value never changes, so `copy` is moot."""
        return call("astype", (self, dtype))

    @_serves_numpy("order")
    def reshape(self, shape: Lengths, *more: int) -> Tensor:
        """The same elements in row-major order: `x.reshape(2, -1)` or `x.reshape((2, -1))`."""
        return call("reshape", (self, (shape, *more) if more else shape))

    @_serves_numpy("out")
    def sum(
        self, axis: Lengths | None = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
    ) -> Tensor:
        """The sum, taken pairwise."""
        return call("sum", (self, axis, dtype, keepdims))

    @_serves_numpy("out")
    def prod(
        self, axis: Lengths | None = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
    ) -> Tensor:
        """The product."""
        return call("prod", (self, axis, dtype, keepdims))

    @_serves_numpy("out")
    def mean(self, axis: Lengths | None = None, *, keepdims: bool = False) -> Tensor:
        """The mean; NaN if there are no elements."""
        return call("mean", (self, axis, keepdims))

    @_serves_numpy("out")
    def var(
        self, axis: Lengths | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Tensor:
        """The variance: divides by the count less `ddof`."""
        return call("var", (self, axis, ddof, keepdims))

    @_serves_numpy("out")
    def std(
        self, axis: Lengths | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Tensor:
        """The square root of `var`."""
        return call("std", (self, axis, ddof, keepdims))

    @_serves_numpy("out")
    def min(self, axis: Lengths | None = None, *, keepdims: bool = False) -> Tensor:
        """The smallest element; a NaN comes through."""
        return call("min", (self, axis, keepdims))

    @_serves_numpy("out")
    def max(self, axis: Lengths | None = None, *, keepdims: bool = False) -> Tensor:
        """The largest element; a NaN comes through."""
        return call("max", (self, axis, keepdims))

    @_serves_numpy("out")
    def any(self, axis: Lengths | None = None, *, keepdims: bool = False) -> Tensor:
        """True if some element is not zero."""
        return call("any", (self, axis, keepdims))

    @_serves_numpy("out")
    def all(self, axis: Lengths | None = None, *, keepdims: bool = False) -> Tensor:
        """True if no element is zero."""
        return call("all", (self, axis, keepdims))

    @_serves_numpy("out")
    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first NaN, or of the first smallest element."""
        return call("argmin", (self, axis, keepdims))

    @_serves_numpy("out")
    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """The position of the first NaN, or of the first largest element."""
        return call("argmax", (self, axis, keepdims))

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")
    __add__ = _binary("add")
    __radd__ = _binary("add", is_reflected=True)
    __sub__ = _binary("subtract")
    __rsub__ = _binary("subtract", is_reflected=True)
    __mul__ = _binary("multiply")
    __rmul__ = _binary("multiply", is_reflected=True)
    __truediv__ = _binary("divide")
    __rtruediv__ = _binary("divide", is_reflected=True)
    __floordiv__ = _binary("floor_divide")
    __rfloordiv__ = _binary("floor_divide", is_reflected=True)
    __mod__ = _binary("remainder")
    __rmod__ = _binary("remainder", is_reflected=True)
    __pow__ = _binary("pow")
    __rpow__ = _binary("pow", is_reflected=True)
    __matmul__ = _binary("matmul")
    __rmatmul__ = _binary("matmul", is_reflected=True)
    __and__ = _binary("bitwise_and")
    __rand__ = _binary("bitwise_and", is_reflected=True)
    __or__ = _binary("bitwise_or")
    __ror__ = _binary("bitwise_or", is_reflected=True)
    __xor__ = _binary("bitwise_xor")
    __rxor__ = _binary("bitwise_xor", is_reflected=True)
    __lshift__ = _binary("bitwise_left_shift")
    __rlshift__ = _binary("bitwise_left_shift", is_reflected=True)
    __rshift__ = _binary("bitwise_right_shift")
    __rrshift__ = _binary("bitwise_right_shift", is_reflected=True)
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __getitem__(self, key: Any) -> Tensor:
        return call("getitem", (self, key))

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise TypeError("a tensor never changes; make another with where, concat or stack")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: TensorLike) -> bool:
        return bool(call("any", (self == value,)))

    def item(self) -> bool | int | float:
        """Waits for the only element."""
        number: bool | int | float | str = _core.item(self)
        # The extension writes out a number that only uint64 holds.
        return int(number) if isinstance(number, str) else number

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ArgumentError(
                f"a tensor of shape {self.shape} is neither true nor false; use any() or all()"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.size != 1 or self.dtype not in (*INTEGERS, "bool"):
            raise TypeError(f"a {self.dtype} tensor of shape {self.shape} is no whole number")
        return int(self.item())

    def __round__(self, ndigits: int | None = None) -> float:
        return round(self.item(), ndigits)

    def __str__(self) -> str:
        return _core.take_text(_core.printout([self]))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        facts = f"shape={self.shape}, dtype={self.dtype}"
        if self.device != "cpu":
            facts += f", device={self.device}"
        if not (_core.is_running() and _core.can_be_read(self)):
            return f"Tensor({facts})"
        # As a job has it inside an f-string's list.
        if not self.shape or script.is_job:
            return str(self)
        elements = str(self).replace("\n ", "\n        ")
        return f"Tensor({elements}, {facts})"

    def numpy(self) -> NDArray[Any]:
        """Waits for a copy of the elements. NumPy lacks bfloat16, which arrives as float32."""
        import numpy

        x = call("astype", (self, float32)) if self.dtype == bfloat16 else self
        return numpy.asarray(memoryview(_core.export_array(x)))

    def tolist(self) -> Any:
        """Waits for the elements, as nested lists."""
        return self.numpy().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor's tiles are spread out, so an array of it is always a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy is False or dl_device not in (None, DLPACK_CPU):
            raise BufferError("a tensor is exported as a copy in the host's memory")
        return _core.export_array(self).__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(f"version {api_version} of the array API standard is not supported")
        return sys.modules["tegula"]

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(), self.dtype.name)


def _unpickle(array: NDArray[Any], dtype: str) -> Tensor:
    return call("asarray", (array, dtype))


OPERANDS = (Tensor, int, float, list, tuple, range)
