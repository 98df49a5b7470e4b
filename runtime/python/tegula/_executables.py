"""Compiled functions, jobs, packages and imported models."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

from tegula import _builtins, _core
from tegula._core import call
from tegula._dtypes import DType, DTypeLike
from tegula._errors import InputError
from tegula._functions import asarray, feed
from tegula._tensor import PathLike, Tensor, TensorLike, is_array

__all__ = [
    "Executable",
    "Port",
    "RunFuture",
    "TensorType",
    "Variable",
    "compile",
    "compile_job",
    "load_executable",
    "target",
    "update",
]

Inputs = Sequence[TensorLike] | Mapping[str, TensorLike]
Types = Sequence[tuple[Sequence[int], DTypeLike]]
Shapes = Mapping[str, Sequence[int]]


class Port(NamedTuple):
    """A feed or a target. A length of -1 is a free dimension."""

    name: str
    shape: Sequence[int]
    dtype: DTypeLike = "float64"


class TensorType(NamedTuple):
    """What is known of a tensor before it is computed."""

    shape: tuple[int, ...]
    dtype: DType


class Options(TypedDict, total=False):
    optimization: int
    synchronize_results: bool
    verbosity: int
    cache_size: int
    device: str


class Variable:
    """A named slot that holds a value: the state that executables read and update."""

    def __init__(self, name: str, first: TensorLike) -> None:
        self._take(_core.make_variable(name, first))

    @classmethod
    def _of(cls, native: _core.Box) -> Variable:
        variable = cls.__new__(cls)
        variable._take(native)
        return variable

    def _take(self, native: _core.Box) -> None:
        self._native = native
        ((self.name, self.shape, dtype),) = _core.describe_variable(native)
        self.dtype = DType(dtype)

    def value(self) -> Tensor:
        """The value after the runs so far. Inside `compile`: that at the start of each run."""
        return _core.variable_value(self._native)

    def assign(self, value: TensorLike) -> None:
        """Replaces the value with one of its shape and type. Inside `compile`, use `update`."""
        _core.assign_variable(self._native, value)

    def __repr__(self) -> str:
        return f"Variable({self.name!r}, shape={self.shape}, dtype={self.dtype})"


def target(
    name: str, x: TensorLike, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None
) -> None:
    """Makes `x` an output of the function that is being compiled. Elsewhere it prints it."""
    if _core.is_compiling():
        call("target", (name, x, shape, dtype))
    else:
        _builtins.print(name, asarray(x))


def update(name: str | Variable, x: TensorLike) -> None:
    """Makes `x` the variable's value in the next run. Outside `compile`, assigns a `Variable`."""
    if isinstance(name, Variable):
        _core.update_variable(name._native, x)
    else:
        call("update", (name, x))


class RunFuture:
    """A run that is under way."""

    def __init__(self, native: _core.Box) -> None:
        self._native = native

    def ready(self) -> bool:
        """Whether it has ended."""
        return _core.is_ready(self._native)

    def get(self) -> list[Tensor]:
        """Waits for it, and gives the results or raises what failed."""
        return _core.results_of(self._native)


def _ports(described: _core.Ports) -> list[Port]:
    return [Port(name, shape, DType(dtype)) for name, shape, dtype in described]


def _types(described: _core.Types) -> list[TensorType]:
    return [TensorType(shape, DType(dtype)) for shape, dtype in described]


class Executable:
    """A function from feeds to targets, which may also update variables.

    `compile`, `compile_job` and `load_executable` make one. Inputs are a list in the order of
    `feeds`, or a dictionary by their names. Options that a call is given hold for it alone.
    """

    def __init__(self, native: _core.Box) -> None:
        self._native = native
        feeds, targets, updates, variables = _core.describe_executable(native)
        self.feeds = _ports(feeds)
        self.targets = _ports(targets)
        self.updates = updates
        """The names of the variables that a run updates."""
        self.variables = {slot.name: slot for slot in map(Variable._of, variables)}

    def _in_order(self, inputs: Inputs) -> list[TensorLike]:
        if isinstance(inputs, Mapping):
            names = [port.name for port in self.feeds]
            if set(inputs) != set(names):
                raise InputError(f"run: the feeds are {names}, not {list(inputs)}")
            inputs = [inputs[name] for name in names]
        elif is_array(inputs):
            raise InputError("run: give a list of inputs, or call the executable on the one")
        # Plain numbers and lists have no type of their own.
        typed = [
            x if is_array(x) else asarray(x, port.dtype)
            for x, port in zip(inputs, self.feeds, strict=False)
        ]
        return [x if isinstance(x, Tensor) else asarray(x) for x in (*typed, *inputs[len(typed) :])]

    def run(self, inputs: Inputs = (), **options: Unpack[Options]) -> list[Tensor]:
        """One value for each target. A run that fails leaves the variables as they were."""
        return _core.run(self._native, self._in_order(inputs), options)

    def __call__(self, *inputs: TensorLike, **named: TensorLike) -> Any:
        """`run`, which gives the only target's value, or else a tuple."""
        names = [port.name for port in self.feeds]
        if named and (len(inputs) > len(names) or named.keys() & names[: len(inputs)]):
            raise InputError(f"run: the feeds are {names}, and each takes one input")
        results = self.run(dict(zip(names, inputs, strict=False)) | named if named else inputs)
        return results[0] if len(results) == 1 else tuple(results)

    def run_async(self, inputs: Inputs = (), **options: Unpack[Options]) -> RunFuture:
        """Starts a run, and returns at once."""
        return RunFuture(_core.run_async(self._native, self._in_order(inputs), options))

    def apply(self, inputs: Inputs) -> list[Tensor]:
        """Makes the executable's calls here and now, so they can be differentiated or compiled."""
        return _core.apply(self._native, self._in_order(inputs))

    def apply_with(self, inputs: Inputs, values: Sequence[TensorLike]) -> list[Tensor]:
        """The same with `values`, which may be tracked, in place of those of `variables`."""
        return _core.apply_with(self._native, self._in_order(inputs), values)

    def options(self) -> dict[str, Any]:
        """The value of every option."""
        return _core.set_options(self._native, {})

    def set_options(self, **options: Unpack[Options]) -> None:
        """Changes the options that are named."""
        _core.set_options(self._native, options)

    def specialize(self, inputs: Types, **options: Unpack[Options]) -> None:
        """Prepares for inputs of these shapes and types now, rather than at their first run."""
        _core.specialize(self._native, inputs, options)

    def specialize_for(self, inputs: Inputs, **options: Unpack[Options]) -> list[TensorType]:
        """Prepares for these inputs, whose elements may give shapes. Gives the targets' types."""
        return _types(_core.specialize_for(self._native, self._in_order(inputs), options))

    def specializations(self) -> list[list[TensorType]]:
        """The input types that are cached, the most recently used first."""
        return [_types(types) for types in _core.specializations(self._native)]

    def output_types(self, inputs: Types) -> list[TensorType]:
        """The targets' shapes and types for such inputs. It computes nothing."""
        return _types(_core.output_types(self._native, inputs))

    def dump(self, path: PathLike | None = None) -> str | None:
        """Gives the job's text, or writes it to `path`, with what it loads beside it."""
        return _core.dump(self._native, path)

    def save(self, path: PathLike, *, specializations: bool = False) -> None:
        """Writes a package, with the variables' present values, whole or not at all."""
        _core.save_package(self._native, path, specializations)

    def __repr__(self) -> str:
        def listed(ports: list[Port]) -> str:
            return ", ".join(f"{port.name}: {port.dtype}{list(port.shape)}" for port in ports)

        return f"Executable({listed(self.feeds)} -> {listed(self.targets)})"


def _settings(
    options: Options,
    params: Mapping[str, object] | None,
    example_shapes: Shapes | None,
    trainable: bool = False,
) -> _core.Box:
    texts = {name: str(value) for name, value in (params or {}).items()}
    return _core.compile_options(options, texts, example_shapes or {}, trainable)


def _name_results(results: Any) -> None:
    if isinstance(results, list | tuple) and len(results) != 1:
        results = {f"output{i}": result for i, result in enumerate(results)}
    elif results is not None and not isinstance(results, Mapping):
        results = {"output": results[0] if isinstance(results, list | tuple) else results}
    for name, result in (results or {}).items():
        target(name, result)


def compile(
    function: Callable[..., object],
    feeds: Sequence[Port | tuple[Any, ...]] = (),
    *,
    example_shapes: Shapes | None = None,
    **options: Unpack[Options],
) -> Executable:
    """Compiles a function of the `feeds`' values, or one that calls `feed` and `target` itself.

    One result is the target "output", several are "output0", "output1", …, and a dictionary
    names them. The function is called on stand-ins, several times if a dimension is free. Other
    tensors that it uses become constants.
    """

    def traced() -> None:
        _name_results(function(*(feed(*port) for port in feeds)))

    return Executable(_core.compile(traced, _settings(options, None, example_shapes)))


def compile_job(
    text: str,
    *,
    params: Mapping[str, object] | None = None,
    example_shapes: Shapes | None = None,
    **options: Unpack[Options],
) -> Executable:
    """Compiles the text of a job. `params` stand for `--set`."""
    return Executable(_core.compile_job(text, _settings(options, params, example_shapes)))


def load_executable(
    path: PathLike,
    *,
    params: Mapping[str, object] | None = None,
    example_shapes: Shapes | None = None,
    trainable: bool = False,
    **options: Unpack[Options],
) -> Executable:
    """Loads a Tegula package, an ONNX file or a Core ML package, or compiles a job's file.

    `trainable` makes an imported model's floating-point weights variables.
    """
    settings = _settings(options, params, example_shapes, trainable)
    return Executable(_core.load_executable(path, settings))
