"""Layers that are one function."""

from collections.abc import Callable
from functools import partial

from tegula import _functions as functions
from tegula._tensor import Tensor
from tegula.nn._models import Model

__all__ = [
    "GELU",
    "Activation",
    "CReLU",
    "LogSoftmax",
    "PairwiseMultiply",
    "ReLU",
    "SCReLU",
    "Sigmoid",
    "Softmax",
    "SqrReLU",
    "Tanh",
]


class Activation(Model):
    """Any function of a tensor, as a layer without parameters."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self.function = function

    def process(self, x: Tensor) -> Tensor:
        return self.function(x)


class ReLU(Activation):
    """`maximum(x, 0)`."""

    def __init__(self) -> None:
        super().__init__(functions.relu)


class GELU(Activation):
    """The exact form, x Φ(x)."""

    def __init__(self) -> None:
        super().__init__(functions.gelu)


class Sigmoid(Activation):
    """`1 / (1 + exp(-x))`."""

    def __init__(self) -> None:
        super().__init__(functions.sigmoid)


class Tanh(Activation):
    """The hyperbolic tangent."""

    def __init__(self) -> None:
        super().__init__(functions.tanh)


class CReLU(Activation):
    """Clamps to [0, 1]."""

    def __init__(self) -> None:
        super().__init__(functions.crelu)


class SCReLU(Activation):
    """CReLU, squared."""

    def __init__(self) -> None:
        super().__init__(functions.screlu)


class SqrReLU(Activation):
    """ReLU, squared."""

    def __init__(self) -> None:
        super().__init__(functions.sqrrelu)


class PairwiseMultiply(Activation):
    """`x[j] * x[j + n / 2]` along the last axis."""

    def __init__(self) -> None:
        super().__init__(functions.pairwise_multiply)


class Softmax(Activation):
    """`exp(x)` over its sum along an axis."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__(partial(functions.softmax, axis=axis))


class LogSoftmax(Activation):
    """The logarithm of `Softmax`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__(partial(functions.log_softmax, axis=axis))
