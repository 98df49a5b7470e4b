"""Optimisers, with the options and results of `torch.optim`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import overload

from tegula import _core
from tegula._tensor import Tensor, TensorLike
from tegula.nn._models import Model

__all__ = [
    "Optimizer",
    "adagrad",
    "adam",
    "adamw",
    "clip_gradients",
    "radam",
    "ranger",
    "rmsprop",
    "sgd",
]

Rule = Callable[[Tensor, list[Tensor], Tensor, Tensor, Tensor], tuple[Tensor, Sequence[Tensor]]]


class Optimizer:
    """A rule that turns gradients into new weights. The parameters hold its state.

    For one of your own, `rule(weight, state, gradient, step, rate)` gives the new weight and
    state. The state is a tensor for each of `state_names`; step and rate are float64 scalars.
    """

    def __init__(self, name: str, lr: float, state_names: Sequence[str], rule: Rule) -> None:
        def flattened(
            *arguments: *tuple[Tensor, list[Tensor], Tensor, Tensor, Tensor],
        ) -> list[Tensor]:
            weight, state = rule(*arguments)
            return [weight, *state]

        self._rule = flattened
        self._take(_core.own_optimizer(name, lr, list(state_names), flattened))

    @classmethod
    def _of(cls, native: _core.Box) -> Optimizer:
        optimizer = cls.__new__(cls)
        optimizer._take(native)
        return optimizer

    def _take(self, native: _core.Box) -> None:
        self._native = native
        self._name, self._lr, self._state_names = _core.describe_optimizer(native)

    @property
    def name(self) -> str:
        """Such as "adam"."""
        return self._name

    @property
    def lr(self) -> float:
        """The learning rate that a schedule scales."""
        return self._lr

    @property
    def state_names(self) -> list[str]:
        """Of the tensors that it keeps for each weight."""
        return list(self._state_names)

    def step(self, model: Model, rate: float | None = None) -> None:
        """Updates each of the model's parameters that has a gradient, at `rate` or else at `lr`."""
        _core.step_optimizer(self._native, model._listed(), rate)

    def first_state(self, weight: TensorLike) -> list[Tensor]:
        """The state of a weight before its first update."""
        return _core.first_state(self._native, weight)

    def update(
        self,
        weight: TensorLike,
        state: Sequence[Tensor],
        gradient: TensorLike,
        step: TensorLike,
        rate: TensorLike,
    ) -> tuple[Tensor, list[Tensor]]:
        """The new weight and state after `step` earlier updates. It can be compiled."""
        return _core.update_weight(self._native, weight, state, gradient, step, rate)

    def __repr__(self) -> str:
        return f"Optimizer({self.name!r}, lr={self.lr})"


def sgd(
    lr: float = 1e-3,
    *,
    momentum: float = 0,
    dampening: float = 0,
    nesterov: bool = False,
    weight_decay: float = 0,
) -> Optimizer:
    """Gradient descent, with or without momentum."""
    return Optimizer._of(_core.sgd(lr, momentum, dampening, nesterov, weight_decay))


def adagrad(
    lr: float = 1e-2,
    *,
    lr_decay: float = 0,
    initial_accumulator_value: float = 0,
    eps: float = 1e-10,
    weight_decay: float = 0,
) -> Optimizer:
    """Divides by the root of the sum of all squared gradients."""
    return Optimizer._of(_core.adagrad(lr, lr_decay, initial_accumulator_value, eps, weight_decay))


def rmsprop(
    lr: float = 1e-2,
    *,
    alpha: float = 0.99,
    eps: float = 1e-8,
    momentum: float = 0,
    centered: bool = False,
    weight_decay: float = 0,
) -> Optimizer:
    """Divides by the root of a running mean of squared gradients."""
    return Optimizer._of(_core.rmsprop(lr, alpha, eps, momentum, centered, weight_decay))


def adam(
    lr: float = 1e-3,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0,
) -> Optimizer:
    """Adam. So much of the weight as `weight_decay` says joins its gradient."""
    return Optimizer._of(_core.adam(lr, beta1, beta2, eps, weight_decay))


def radam(
    lr: float = 1e-3,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0,
) -> Optimizer:
    """Rectified Adam."""
    return Optimizer._of(_core.radam(lr, beta1, beta2, eps, weight_decay))


def adamw(
    lr: float = 1e-3,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.01,
    bullet: bool = False,
    weight_limit: float | None = None,
) -> Optimizer:
    """Adam with decoupled decay. `bullet` drops the bias correction, and limits weights to 1.98."""
    return Optimizer._of(_core.adamw(lr, beta1, beta2, eps, weight_decay, bullet, weight_limit))


def ranger(
    lr: float = 1e-3,
    *,
    beta1: float = 0.95,
    beta2: float = 0.999,
    eps: float = 1e-5,
    weight_decay: float = 0,
    alpha: float = 0.5,
    k: int = 6,
    weight_limit: float | None = None,
) -> Optimizer:
    """RAdam with Lookahead: after each `k` steps, a weight keeps `alpha` of the way it has gone."""
    return Optimizer._of(_core.ranger(lr, beta1, beta2, eps, weight_decay, alpha, k, weight_limit))


@overload
def clip_gradients(
    gradients: Model, *, max_norm: float | None = None, max_value: float | None = None
) -> None: ...
@overload
def clip_gradients(
    gradients: Sequence[Tensor], *, max_norm: float | None = None, max_value: float | None = None
) -> list[Tensor]: ...
def clip_gradients(
    gradients: Model | Sequence[Tensor],
    *,
    max_norm: float | None = None,
    max_value: float | None = None,
) -> list[Tensor] | None:
    """Limits each element, and then the joint 2-norm: of a model's gradients, or of a list."""
    if isinstance(gradients, Model):
        _core.clip_model(gradients._listed(), max_norm, max_value)
        return None
    return _core.clip_list(gradients, max_norm, max_value)
