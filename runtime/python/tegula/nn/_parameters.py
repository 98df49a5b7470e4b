"""Parameters, and the graphs that record their reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from tegula import _core
from tegula._dtypes import DType
from tegula._errors import InputError
from tegula._executables import Variable
from tegula._functions import zeros
from tegula._tensor import Tensor, TensorLike

__all__ = ["Graph", "Mode", "Parameter"]

Mode = Literal["training", "inference"]


def is_training(mode: Mode) -> bool:
    if mode not in ("training", "inference"):
        raise InputError(f"the mode is 'training' or 'inference', not {mode!r}")
    return mode == "training"


class Parameter:
    """A value of a model, with its gradient and its optimiser's state.

    `first` is its first value, or a function from a seed or None to that value, which
    `Model.initialize` can call again. With `trains=False` it is a buffer, which has no gradient.
    """

    def __init__(
        self, first: TensorLike | Callable[[int | None], Tensor], *, trains: bool = True
    ) -> None:
        if callable(first):
            self._draw = lambda seed: first(seed)
            self._take(_core.draw_parameter(self._draw, trains))
        else:
            self._take(_core.make_parameter(first, trains))

    @classmethod
    def _of(cls, native: _core.Box) -> Parameter:
        parameter = cls.__new__(cls)
        parameter._take(native)
        return parameter

    def _take(self, native: _core.Box) -> None:
        self._native = native
        self.variable = Variable._of(_core.variable_of(native))
        """The storage. Its name is unique in the process."""
        self.shape: tuple[int, ...] = self.variable.shape
        self.dtype: DType = self.variable.dtype

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parameter) and other.variable.name == self.variable.name

    def __hash__(self) -> int:
        return hash(self.variable.name)

    def __repr__(self) -> str:
        return f"Parameter(shape={self.shape}, dtype={self.dtype})"

    def value(self) -> Tensor:
        """The present value, with no gradient. A model computes with `self.read(parameter)`."""
        return self.variable.value()

    def assign(self, value: TensorLike) -> None:
        """Replaces the value with one of the same shape and type."""
        _core.assign_parameter(self._native, value)

    @property
    def trains(self) -> bool:
        """Set it to False to freeze the parameter."""
        return _core.trains(self._native, None)

    @trains.setter
    def trains(self, trains: bool) -> None:
        _core.trains(self._native, trains)

    def has_gradient(self) -> bool:
        """Whether a gradient has been added since the last `zero_gradient`."""
        return _core.gradient_of(self._native) is not None

    def gradient(self) -> Tensor:
        """The sum of those, or zeros."""
        gradient = _core.gradient_of(self._native)
        return zeros(self.shape, self.dtype) if gradient is None else gradient

    def add_gradient(self, gradient: TensorLike) -> None:
        """Adds to the gradient."""
        _core.add_gradient(self._native, gradient)

    def zero_gradient(self) -> None:
        """Forgets the gradient."""
        _core.zero_gradient(self._native)

    def state(self) -> dict[str, Variable]:
        """The optimiser's state, by names such as "exp_avg"."""
        return {name: Variable._of(slot) for name, slot in _core.state_of(self._native).items()}

    def clear_state(self) -> None:
        """Forgets the optimiser's state."""
        _core.clear_state(self._native)


class Graph:
    """What processors have read and drawn. For `compile`, make it inside the function.

    Random keys are derived from the integer tensor `key`, or else from the session's counter.
    By default only training mode `tracks` parameters for gradients.
    """

    def __init__(self, *, key: TensorLike | None = None, tracks: bool | None = None) -> None:
        self._native = _core.make_graph(key, tracks)

    @classmethod
    def _of(cls, native: _core.Box) -> Graph:
        graph = cls.__new__(cls)
        graph._native = native
        return graph

    def read(self, parameter: Parameter, mode: Mode = "training") -> Tensor:
        """The present value, tracked if the parameter trains."""
        return _core.read(self._native, parameter._native, is_training(mode))

    def write(self, buffer: Parameter, value: TensorLike) -> None:
        """Changes a buffer for later reads. Inside `compile`, that becomes its `update`."""
        _core.write(self._native, buffer._native, value)

    def next_key(self) -> Tensor:
        """A key for `dropout`, which differs at each call."""
        return _core.next_key(self._native)

    def parameters(self) -> list[Parameter]:
        """Those that have been read with gradients, in the order of their first reads."""
        return [Parameter._of(native) for native in _core.parameters_read(self._native)]

    def gradients(self, loss: Tensor, parameters: Iterable[Parameter]) -> list[Tensor]:
        """The gradient of `loss` for each. One that the loss does not depend on gets zeros."""
        return _core.gradients(self._native, loss, [each._native for each in parameters])

    def backward(self, loss: Tensor) -> None:
        """Adds its gradient to each of `parameters()`. Not for use inside `compile`."""
        _core.backward(self._native, loss)
