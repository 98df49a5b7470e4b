"""The library's layers. They have PyTorch's results, parameter names and layouts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tegula import _core
from tegula._dtypes import DTypeLike
from tegula._tensor import Lengths, Tensor
from tegula.nn._models import Model
from tegula.nn._parameters import Parameter, is_training

__all__ = [
    "AvgPool1d",
    "AvgPool2d",
    "BatchNorm",
    "Conv1d",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "LayerNorm",
    "Linear",
    "MaxPool1d",
    "MaxPool2d",
    "RMSNorm",
    "SelectBucket",
    "SparseAffine",
]


class Layer(Model):
    """One of the C++ library's layers. Its own parameters are attributes, such as `weight`."""

    _kind: str
    """The C++ class, which a user's subclass inherits."""

    def __init_subclass__(cls) -> None:
        if hasattr(_core, cls.__name__) and not hasattr(cls, "_kind"):
            cls._kind = cls.__name__

    def _make(self, *arguments: object) -> None:
        self._native: _core.Box = getattr(_core, self._kind)(*arguments)
        named = _core.layer_parameters(self._native)
        self._parameters = {name: Parameter._of(native) for name, native in named}

    def _members(self) -> Iterator[tuple[str, Parameter | Model]]:
        for name, member in super()._members():
            yield name.removeprefix("_parameters."), member

    def _all_names(self, *, submodels: bool = True) -> list[tuple[str, Parameter]]:
        named = super()._all_names(submodels=submodels)
        return [(name, each) for name, each in named if submodels or "." not in name]

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in vars(self).get("_parameters", ()):
                return self._parameters[name]
            raise AttributeError(f"this {type(self).__name__} has no attribute '{name}'")

    def _call(self) -> tuple[_core.Box, _core.Box, bool]:
        graph, mode = self._as_processor()._require_context()
        return self._native, graph._native, is_training(mode)

    def process(self, x: Tensor) -> Tensor:
        return _core.forward(*self._call(), [x])[0]


class LayerOfLists(Layer):
    """One that looks at all of its inputs together."""

    def process_all(self, inputs: list[Tensor]) -> list[Tensor]:
        return _core.forward(*self._call(), inputs)


class WeightedLayer(Layer):
    """One with a `weight` and a `bias`, or None for either. Assign one to share it."""

    def _replace(self, name: str, parameter: Parameter) -> None:
        self._native = _core.with_parameter(self._native, name == "bias", parameter._native)
        known = {each: each for each in (*self._parameters.values(), parameter)}
        named = [(key, Parameter._of(box)) for key, box in _core.layer_parameters(self._native)]
        self._parameters = {key: known[each] for key, each in named}

    @property
    def weight(self) -> Parameter | Any:
        return self._parameters.get("weight")

    @weight.setter
    def weight(self, parameter: Parameter) -> None:
        self._replace("weight", parameter)

    @property
    def bias(self) -> Parameter | Any:
        return self._parameters.get("bias")

    @bias.setter
    def bias(self, parameter: Parameter) -> None:
        self._replace("bias", parameter)


class Affine(WeightedLayer):
    def __init__(
        self, inputs: int, outputs: int, *, bias: bool = True, dtype: DTypeLike = "float32"
    ) -> None:
        self._make(inputs, outputs, bias, dtype)


class Linear(Affine):
    """`x @ weight.T + bias` over the last axis. The weight is (outputs, inputs)."""


class SparseAffine(Affine):
    """A linear layer whose input lists the indices of its ones. The weight is (inputs, outputs)."""


class Embedding(WeightedLayer):
    """The rows of a (count, width) weight at integer indices."""

    def __init__(self, count: int, width: int, *, dtype: DTypeLike = "float32") -> None:
        self._make(count, width, dtype)


class Convolution(WeightedLayer):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: Lengths,
        *,
        stride: Lengths = 1,
        padding: Lengths = 0,
        dilation: Lengths = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(inputs, outputs, kernel, stride, padding, dilation, groups, bias, dtype)


class Conv1d(Convolution):
    """Over (batch, channels, length). The weight is (outputs, inputs / groups, kernel)."""


class Conv2d(Convolution):
    """Over (batch, channels, height, width). The weight is (outputs, inputs / groups, kernel…)."""


class Pooling(Layer):
    def __init__(
        self,
        kernel: Lengths,
        *,
        stride: Lengths | None = None,
        padding: Lengths = 0,
        ceil_mode: bool = False,
    ) -> None:
        self._make(kernel, () if stride is None else stride, padding, ceil_mode)


class MaxPool1d(Pooling):
    """The largest element of each window along the last axis. The stride is the kernel's size."""


class MaxPool2d(Pooling):
    """The largest element of each window over the last two axes."""


class AvgPool1d(Pooling):
    """The mean of each window along the last axis. The stride is the kernel's size."""


class AvgPool2d(Pooling):
    """The mean of each window over the last two axes."""


class BatchNorm(WeightedLayer):
    """Normalises each channel: by the batch in training, and by running statistics in inference."""

    running_mean: Parameter
    running_var: Parameter
    num_batches_tracked: Parameter

    def __init__(
        self,
        channels: int,
        *,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(channels, eps, momentum, affine, dtype)


class LayerNorm(WeightedLayer):
    """Normalises over the last axes, which have the lengths `shape`."""

    def __init__(
        self,
        shape: Lengths,
        *,
        eps: float = 1e-5,
        affine: bool = True,
        bias: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(shape, eps, affine, bias, dtype)


class RMSNorm(WeightedLayer):
    """Divides by the root mean square over the last axes, which have the lengths `shape`."""

    def __init__(
        self,
        shape: Lengths,
        *,
        eps: float | None = None,
        affine: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(shape, eps, affine, dtype)


class Flatten(Layer):
    """Joins the axes from `start_axis` to `end_axis` into one."""

    def __init__(self, start_axis: int = 1, end_axis: int = -1) -> None:
        self._make(start_axis, end_axis)


class Dropout(Layer):
    """In training, zeroes each element with probability `p` and scales the rest up."""

    def __init__(self, p: float = 0.5) -> None:
        self._make(p)


class SelectBucket(LayerOfLists):
    """For the inputs `[x, buckets]`, one of `buckets` equal parts of each sample's last axis."""

    def __init__(self, buckets: int) -> None:
        self._make(buckets)
