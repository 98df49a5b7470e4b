"""Models, and their processors."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar, overload

from tegula import _core
from tegula._errors import InputError
from tegula._functions import asarray
from tegula._tensor import PathLike, Tensor, TensorLike
from tegula.nn._parameters import Graph, Mode, Parameter, is_training

__all__ = ["Model", "Sequential", "reify"]

AnyModel = TypeVar("AnyModel", bound="Model")
is_within_processor = ContextVar("is_within_processor", default=False)


def _dotted(prefix: str, name: object) -> str:
    return f"{prefix}.{name}" if prefix and name != "" else f"{prefix}{name}"


def _members_in(name: str, value: object) -> Iterator[tuple[str, Parameter | Model]]:
    if isinstance(value, Parameter | Model):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _members_in(_dotted(name, key), item)


class Model:
    """A tree of sub-models and parameters. Subclass it, and override `process`.

    Its members are the attributes that hold a `Parameter` or a `Model`, or lists, tuples and
    dictionaries of them, under the names that PyTorch would give. Calling a model runs it in
    inference mode; for gradients and training mode, call a processor from `reify`.
    """

    _context: tuple[Graph, Mode] | None = None

    def process(self, x: Tensor) -> Tensor:
        """What a feed-forward model makes of one input. Override this or `process_all`."""
        raise NotImplementedError(
            f"{type(self).__name__} overrides neither process nor process_all"
        )

    def process_all(self, inputs: list[Tensor]) -> list[Tensor]:
        """What `forward` gives for a list. By default it is `process` of each input."""
        return [self.process(x) for x in inputs]

    def init(self) -> None:
        """Override it to prepare a new processor, after its sub-models have been prepared."""

    @overload
    def forward(self, inputs: list[Tensor]) -> list[Tensor]: ...
    @overload
    def forward(self, inputs: TensorLike) -> Tensor: ...
    def forward(self, inputs: Any) -> Any:
        """Runs a processor on one input, or on a list of them."""
        processor = self._as_processor()
        if isinstance(inputs, list | tuple):
            return processor.process_all([_tensor(x) for x in inputs])
        outputs = processor.process_all([_tensor(inputs)])
        if len(outputs) != 1:
            raise InputError(
                f"forward: this {type(self).__name__} gives {len(outputs)} outputs for one input; "
                "pass it a list"
            )
        return outputs[0]

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        """Calls `forward`, which a subclass may also override."""
        processor = self._as_processor()
        token = is_within_processor.set(True)
        try:
            return processor.forward(*inputs, **keywords)
        finally:
            is_within_processor.reset(token)

    def _as_processor(self: AnyModel) -> AnyModel:
        """A sub-model that `reify` has not found would silently stay untrained."""
        if self._context is None and not is_within_processor.get():
            return reify(self)
        self._require_context()
        return self

    def _require_context(self) -> tuple[Graph, Mode]:
        if self._context is None:
            raise InputError(
                f"this {type(self).__name__} is not a processor; reify the model, which must hold "
                "its sub-models in attributes"
            )
        return self._context

    @property
    def is_processor(self) -> bool:
        """Whether it came from `reify`."""
        return self._context is not None

    @property
    def graph(self) -> Graph:
        """A processor's graph."""
        return self._require_context()[0]

    @property
    def mode(self) -> Mode:
        """A processor's mode."""
        return self._require_context()[1]

    def read(self, parameter: Parameter) -> Tensor:
        """A parameter's value for a processor to compute with."""
        return self.graph.read(parameter, self.mode)

    def _members(self) -> Iterator[tuple[str, Parameter | Model]]:
        return _members_in("", vars(self))

    def _all_names(self, *, submodels: bool = True) -> list[tuple[str, Parameter]]:
        members = list(self._members())
        named = [(name, member) for name, member in members if isinstance(member, Parameter)]
        for prefix, member in members:
            if submodels and isinstance(member, Model):
                named += [(_dotted(prefix, name), each) for name, each in member._all_names()]
        return named

    def _listed(self) -> _core.Box:
        named = self._all_names()
        return _core.list_model([name for name, _ in named], [each._native for _, each in named])

    def parameters(self, *, submodels: bool = True) -> dict[str, Parameter]:
        """Each parameter once, buffers included, under the first of its dotted names."""
        first_names: dict[Parameter, str] = {}
        for name, parameter in self._all_names(submodels=submodels):
            first_names.setdefault(parameter, name)
        return {name: parameter for parameter, name in first_names.items()}

    def models(self) -> dict[str, Model]:
        """This model, whose name is empty, and every sub-model."""
        found: dict[str, Model] = {"": self}
        for prefix, member in self._members():
            if isinstance(member, Model):
                found |= {_dotted(prefix, name): each for name, each in member.models().items()}
        return found

    def parameter_count(self) -> int:
        """The number of elements in `parameters()`."""
        return sum(math.prod(parameter.shape) for parameter in self.parameters().values())

    def initialize(self, seed: int) -> None:
        """Draws every parameter's first value again, from `seed` and its place."""
        _core.initialize(self._listed(), seed)

    def zero_gradients(self) -> None:
        """Forgets every parameter's gradient."""
        for parameter in self.parameters().values():
            parameter.zero_gradient()

    def clear_optimizer_state(self) -> None:
        """Forgets every parameter's optimiser state."""
        for parameter in self.parameters().values():
            parameter.clear_state()

    def dump_parameters(self) -> Tensor:
        """All of `parameters()` in one vector."""
        return _core.dump_parameters(self._listed())

    def load_parameters(self, vector: TensorLike) -> None:
        """The reverse of `dump_parameters`."""
        _core.load_parameters(self._listed(), vector)

    def weights(self) -> dict[str, Tensor]:
        """The values as PyTorch's `state_dict` has them: a shared one under each of its names."""
        return {name: parameter.value() for name, parameter in self._all_names()}

    def set_weights(self, weights: Mapping[str, TensorLike]) -> None:
        """Takes such values. An unknown or missing name, or a wrong shape, changes no weight."""
        _core.set_weights(self._listed(), {name: _tensor(x) for name, x in weights.items()})

    def save_weights(self, path: PathLike) -> None:
        """Writes `weights()` as safetensors, whole or not at all."""
        _core.save_weights(self._listed(), path)

    def load_weights(self, path: PathLike) -> None:
        """`set_weights` from a safetensors file."""
        _core.load_weights(self._listed(), path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.parameter_count()} numbers>"


def _tensor(x: TensorLike) -> Tensor:
    return x if isinstance(x, Tensor) else asarray(x)


def _bound(value: Any, context: tuple[Graph, Mode]) -> Any:
    """A copy in which every model is a processor. What holds no model is not copied."""
    if isinstance(value, Model):
        processor = copy.copy(value)
        vars(processor).update(_bound(vars(value), context), _context=context)
        processor.init()
        return processor
    if not any(isinstance(member, Model) for _, member in _members_in("", value)):
        return value
    if isinstance(value, dict):
        return {key: _bound(item, context) for key, item in value.items()}
    items = [_bound(item, context) for item in value]
    return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)


def reify(model: AnyModel, graph: Graph | None = None, mode: Mode = "inference") -> AnyModel:
    """A processor: a copy of the model that shares its parameters, with a graph and a mode."""
    is_training(mode)
    processor: AnyModel = _bound(model, (graph or Graph(), mode))
    return processor


class Sequential(Model):
    """Feeds each layer's outputs to the next. The layers are named "0", "1", …."""

    def __init__(self, *layers: Model | Sequence[Model]) -> None:
        self.layers = [
            x for each in layers for x in (each if isinstance(each, Sequence) else [each])
        ]
        for layer in self.layers:
            if not isinstance(layer, Model):
                raise TypeError(f"Sequential: {layer!r} is no Model; wrap a function in Activation")

    def _members(self) -> Iterator[tuple[str, Parameter | Model]]:
        others = {name: value for name, value in vars(self).items() if name != "layers"}
        return _members_in("", dict(enumerate(self.layers)) | others)

    def __getitem__(self, position: int) -> Model:
        return self.layers[position]

    def __len__(self) -> int:
        return len(self.layers)

    def process_all(self, inputs: list[Tensor]) -> list[Tensor]:
        for layer in self.layers:
            has_own_forward = type(layer).forward is not Model.forward
            inputs = [layer(x) for x in inputs] if has_own_forward else layer(inputs)
        return inputs
