"""Functions that mean more in Python than in the table, most of them Python's own names.

Each calls the extension itself, which looks at its caller to see where a script's loops go round.
"""

import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, overload

from tegula import _core, _results
from tegula._core import call
from tegula._lifetime import process
from tegula._tensor import OPERANDS, Tensor, TensorLike, is_array

__all__ = ["abs", "all", "any", "max", "min", "pow", "print", "round", "sum", "value_and_grad"]

PYTHONS_KEYWORDS = {"start", "ndigits", "key", "default", "number", "mod"}


def _is_for_tensors(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """A job's rule. With a tensor that has no axes, `max(error, 1e-9)` is Python's."""
    if keywords:
        return PYTHONS_KEYWORDS.isdisjoint(keywords)
    if not arguments or not is_array(arguments[0]):
        return False
    first = arguments[0]
    return bool(getattr(first, "ndim", 0)) or (len(arguments) == 1 and isinstance(first, Tensor))


def _either(name: str, signature: str, meaning: str) -> Callable[..., Any]:
    pythons = getattr(builtins, name)

    def function(*arguments: Any, **keywords: Any) -> Any:
        if _is_for_tensors(arguments, keywords):
            return call(name, arguments, keywords)
        return pythons(*arguments, **keywords)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "tegula"
    function.__doc__ = f"{name}({signature})\n\n{meaning} On plain values it is Python's `{name}`."
    return function


abs = _either("abs", "x", "The magnitude of each element.")
round = _either("round", "x", "Each element rounded to a whole number, ties to even.")
sum = _either("sum", "x, axis=None, dtype=None, keepdims=False", "The sum, taken pairwise.")
max = _either("max", "x, axis=None, keepdims=False", "The largest element; a NaN comes through.")
min = _either("min", "x, axis=None, keepdims=False", "The smallest element; a NaN comes through.")


def _is_numeric(value: object) -> bool:
    """Whether a job would take it for a tensor."""
    if isinstance(value, list | tuple):
        return builtins.all(
            item.size == 1 if isinstance(item, Tensor) else _is_numeric(item) for item in value
        )
    return isinstance(value, OPERANDS) or is_array(value)


def all(x: Any, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
    """True if no element is zero. On anything but numbers and tensors it is Python's `all`."""
    return call("all", (x, axis, keepdims)) if _is_numeric(x) else builtins.all(x)


def any(x: Any, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
    """True if an element is not zero. On anything but numbers and tensors it is Python's `any`."""
    return call("any", (x, axis, keepdims)) if _is_numeric(x) else builtins.any(x)


def pow(x1: Any, x2: Any, mod: int | None = None) -> Any:
    """`x1 ** x2`, as a tensor. With a modulus it is Python's `pow`."""
    return call("pow", (x1, x2)) if mod is None else builtins.pow(x1, x2, mod)


def _pieces(value: object, enclosing: tuple[int, ...] = ()) -> Iterator[str | Tensor]:
    """The text that a job prints, with tensors where their elements go."""
    if isinstance(value, range | zip | enumerate):
        value = list(value)
    is_plain = type(value) in (list, tuple) or type(value).__module__ == _results.__name__
    if isinstance(value, Tensor):
        yield value
    elif not (is_plain and isinstance(value, list | tuple)):
        yield repr(value) if enclosing else str(value)
    elif id(value) in enclosing:
        yield "[...]"
    else:
        yield "[" if isinstance(value, list) else "("
        for position, item in enumerate(value):
            yield ", " if position > 0 else ""
            yield from _pieces(item, (*enclosing, id(value)))
        yield "]" if isinstance(value, list) else ",)" if len(value) == 1 else ")"


def _line(values: tuple[object, ...], separator: str) -> list[str | Tensor]:
    return [piece for value in values for piece in (separator, *_pieces(value))][1:]


def print(
    *values: object,
    sep: str | None = " ",
    end: str | None = "\n",
    file: IO[str] | None = None,
    flush: bool = True,
) -> None:
    """Python's `print`, with a job's text. It follows earlier saves, and raises their errors.

    Of a large tensor it fetches only the corners.
    """
    pieces = _line(values, " " if sep is None else sep)
    if builtins.any(isinstance(piece, Tensor) for piece in pieces):
        printout = _core.printout(pieces)
        # A value that nothing else holds is then not computed whole.
        del values, pieces
        text = _core.take_text(printout)
    else:
        text = "".join(map(str, pieces))
    if _core.is_running() and process.rank == 0 and _core.is_turn_free():
        _core.wait_for_started()
    builtins.print(text, end=end, file=file, flush=flush)


@overload
def value_and_grad(
    scalar: Tensor | Callable[[Tensor], Tensor], x: Tensor
) -> tuple[Tensor, Tensor]: ...
@overload
def value_and_grad(
    scalar: Tensor | Callable[[list[Tensor]], Tensor], x: Sequence[TensorLike]
) -> tuple[Tensor, tuple[Tensor, ...]]: ...
def value_and_grad(scalar: Any, x: Any) -> Any:
    """`scalar` and `grad(scalar, x)` with no past, so that they keep nothing else in memory.

    `scalar` may be a function, which is called once, on `x` tracked afresh.
    """
    if callable(scalar):
        is_list = isinstance(x, list | tuple)
        x = [call("track", (item,)) for item in x] if is_list else call("track", (x,))
        scalar = scalar(x)
    return call("value_and_grad", (scalar, x))
