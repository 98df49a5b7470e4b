"""Layers over sequences: attention, and recurrent ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tegula import _core
from tegula._dtypes import DTypeLike
from tegula._errors import InputError
from tegula._functions import relu
from tegula._tensor import Tensor, TensorLike
from tegula.nn._layers import Layer, LayerOfLists
from tegula.nn._models import Model, reify
from tegula.nn._parameters import Parameter

__all__ = ["GRU", "LSTM", "MultiheadAttention", "RecurrentState", "TransformerBlock"]


class MultiheadAttention(Layer):
    """Over (batch, length, width) or (length, width). A call lets the input attend to itself."""

    in_proj_weight: Parameter
    in_proj_bias: Parameter

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        dropout: float = 0,
        causal: bool = False,
        bias: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(width, heads, dropout, causal, bias, dtype)

    def attend(
        self,
        query: TensorLike,
        key: TensorLike | None = None,
        value: TensorLike | None = None,
        *,
        attention: TensorLike | None = None,
        key_padding: TensorLike | None = None,
        causal: bool = False,
    ) -> Tensor:
        """Attends across sequences, or with masks, where true forbids and floats are added.

        `attention` is (queries, keys) or (batch * heads, queries, keys), and `key_padding` is
        (batch, keys).
        """
        key = query if key is None else key
        inputs = [query, key, key if value is None else value]
        return _core.attend(*self._call(), inputs, attention, key_padding, causal)


class TransformerBlock(Layer):
    """PyTorch's `TransformerEncoderLayer` with `batch_first`."""

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Callable[[Tensor], Tensor] = relu,
        norm_first: bool = False,
        causal: bool = False,
        eps: float = 1e-5,
        bias: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        if isinstance(activation, Model) and activation.parameters():
            raise InputError("TransformerBlock: the activation cannot have parameters")
        function = reify(activation) if isinstance(activation, Model) else activation
        self._activate = lambda x: function(x)
        self._make(
            width, heads, feedforward, dropout, self._activate, norm_first, causal, eps, bias, dtype
        )

    def attend(
        self,
        x: TensorLike,
        *,
        attention: TensorLike | None = None,
        key_padding: TensorLike | None = None,
        causal: bool = False,
    ) -> Tensor:
        """A call with the masks of `MultiheadAttention.attend`."""
        return _core.attend(*self._call(), [x], attention, key_padding, causal)


class RecurrentState(NamedTuple):
    """Each is (layers * directions, batch, hidden). None stands for zeros."""

    hidden: Tensor | None = None
    cell: Tensor | None = None


class Recurrent(LayerOfLists):
    def __init__(
        self,
        inputs: int,
        hidden: int,
        *,
        layers: int = 1,
        bidirectional: bool = False,
        dropout: float = 0,
        bias: bool = True,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._make(inputs, hidden, layers, bidirectional, dropout, bias, dtype)

    def run(
        self, inputs: Sequence[TensorLike], state: RecurrentState | None = None
    ) -> tuple[list[Tensor], RecurrentState]:
        """`forward` from a given state, with the state at the end."""
        outputs, hidden, cell = _core.run_recurrent(
            *self._call(), list(inputs), *(state or RecurrentState())
        )
        return outputs, RecurrentState(hidden, cell)


class LSTM(Recurrent):
    """An input is one step, (batch, inputs), or a run of steps, (batch, length, inputs)."""


class GRU(Recurrent):
    """As `LSTM`, with no cell in its state."""
