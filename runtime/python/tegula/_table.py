"""Makes a Python function of each entry of the function table."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tegula import _core, _results
from tegula._dtypes import DType
from tegula._tensor import Tensor

SPECIAL = {"abs", "all", "any", "max", "min", "pow", "round", "sum"}
"""Those that the package wraps by hand, since they mean more in Python than in the table."""
SPECIAL |= {"target", "update", "value_and_grad"}

NAMED_RESULTS: dict[str, Any] = {
    "eigh": _results.EighResult,
    "lu": _results.LUResult,
    "qr": _results.QRResult,
    "slogdet": _results.SlogdetResult,
    "svd": _results.SVDResult,
    "svd_lowrank": _results.SVDResult,
}
# The array API standard gives them these keywords too. A value never changes, so `copy` is moot.
WITH_COPY = {"array", "asarray", "astype", "reshape"}
FILLS = ("empty", "full", "ones", "zeros")
WITH_DEVICE = {"arange", "array", "asarray", "astype", "eye", "linspace", "normal", "uniform"}
WITH_DEVICE |= {*FILLS, *(f"{fill}_like" for fill in FILLS)}


class Entry(NamedTuple):
    name: str
    family: str
    signature: str
    summary: str
    examples: tuple[str, ...]

    def parameters(self) -> list[str]:
        listed = self.signature[len(self.name) + 1 : -1]
        return listed.split(", ") if listed else []

    def all_parameters(self) -> list[str]:
        extras = ["device=None"] * (self.name in WITH_DEVICE)
        extras += ["copy=None"] * (self.name in WITH_COPY)
        return self.parameters() + (["*", *extras] if extras else [])

    def source(self) -> str:
        positional: list[str] = []
        keywords: list[str] = []
        for parameter in self.parameters():
            name = parameter.partition("=")[0]
            if name.startswith("**"):
                keywords.append(name)
            elif any(earlier.startswith("*") for earlier in positional):
                keywords.append(f"{name!r}: {name}")
            else:
                positional.append(name)
        arguments = "(" + "".join(f"{name}, " for name in positional) + ")"
        if keywords:
            arguments += ", {" + ", ".join(keywords) + "}"
        if self.name in ("array", "asarray"):
            arguments = arguments.replace("obj", "_stacked(obj)")
        result = f"_call({self.name!r}, {arguments})"
        if self.name in WITH_DEVICE:
            result = f"_on_device({result}, device)"
        elif self.name in NAMED_RESULTS:
            result = f"_named({self.name!r}, {result})"
        elif self.name == "result_type":
            result = f"_DType({result})"
        return f"def {self.name}({', '.join(self.all_parameters())}): return {result}\n"

    def docstring(self) -> str:
        return self.summary + "".join(f"\n\nExample: {example}" for example in self.examples[:1])


def _on_device(x: Tensor, device: str | None) -> Tensor:
    return x if device is None else x.to_device(device)


def _stacked(obj: Any) -> object:
    """Lists of NumPy's arrays or scalars are NumPy's to join, with their types."""
    first = obj
    for _ in range(64):
        if not isinstance(first, list | tuple) or not first:
            break
        first = first[0]
    if first is obj or not hasattr(first, "__array_interface__"):
        return obj
    import numpy

    return numpy.asarray(obj)


def _named(function: str, result: object) -> object:
    return NAMED_RESULTS[function](*result) if isinstance(result, tuple) else result


def _define(entries: list[Entry]) -> dict[str, Callable[..., Any]]:
    """As real functions, they have signatures and check their arguments as any other does."""
    scope: dict[str, Any] = {"__name__": "tegula", "_call": _core.call, "_DType": DType}
    scope |= {"_on_device": _on_device, "_named": _named, "_stacked": _stacked}
    exec(compile("".join(entry.source() for entry in entries), "<tegula>", "exec"), scope)
    for entry in entries:
        scope[entry.name].__doc__ = entry.docstring()
    return {entry.name: scope[entry.name] for entry in entries}


ENTRIES = [Entry(*fields) for fields in _core.functions()]
FUNCTIONS = _define(ENTRIES)
