"""Writes pytorch.safetensors: what PyTorch gives for the optimisers, schedules and losses.

Ranger and bullet's AdamW, which PyTorch lacks, are written out here. Needs torch and safetensors.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import optim
from torch.nn import functional
from torch.optim import lr_scheduler

STEPS = 10
torch.manual_seed(1)
torch.set_default_dtype(torch.float64)


class Bullet:
    """AdamW with no bias correction, and with clamped weights."""

    def __init__(self, weights, lr, weight_decay):
        (self.weight,) = weights
        self.lr, self.weight_decay = lr, weight_decay
        self.mean = self.squares = 0

    @torch.no_grad()
    def step(self):
        self.mean = 0.9 * self.mean + 0.1 * self.weight.grad
        self.squares = 0.999 * self.squares + 0.001 * self.weight.grad**2
        self.weight *= 1 - self.lr * self.weight_decay
        self.weight -= self.lr * self.mean / (self.squares.sqrt() + 1e-8)
        self.weight.clamp_(-1.98, 1.98)


class Ranger:
    """Lookahead around PyTorch's RAdam."""

    def __init__(self, weights, alpha=0.5, k=6, **options):
        (self.weight,) = weights
        self.fast = optim.RAdam(
            weights, betas=(0.95, 0.999), eps=1e-5, decoupled_weight_decay=True, **options
        )
        self.slow = self.weight.detach().clone()
        self.alpha, self.k, self.steps = alpha, k, 0

    @torch.no_grad()
    def step(self):
        self.fast.step()
        self.steps += 1
        if self.steps % self.k == 0:
            self.slow += self.alpha * (self.weight - self.slow)
            self.weight.copy_(self.slow)


OPTIMIZERS = {
    "sgd": (optim.SGD, {}),
    "sgd_momentum": (optim.SGD, {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    "sgd_nesterov": (optim.SGD, {"momentum": 0.8, "nesterov": True}),
    "adagrad": (optim.Adagrad, {}),
    "adagrad_decayed": (
        optim.Adagrad,
        {"lr_decay": 0.05, "initial_accumulator_value": 0.3, "weight_decay": 0.1},
    ),
    "rmsprop": (optim.RMSprop, {}),
    "rmsprop_centered": (
        optim.RMSprop,
        {"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1},
    ),
    "adam": (optim.Adam, {}),
    "adam_decayed": (optim.Adam, {"betas": (0.8, 0.9), "eps": 1e-2, "weight_decay": 0.1}),
    "adamw": (optim.AdamW, {}),
    "adamw_bullet": (Bullet, {"weight_decay": 0.01}),
    "radam": (optim.RAdam, {}),
    "radam_decayed": (optim.RAdam, {"betas": (0.8, 0.9), "eps": 1e-2, "weight_decay": 0.1}),
    "ranger": (Ranger, {}),
    "ranger_decayed": (Ranger, {"weight_decay": 0.1, "alpha": 0.8, "k": 3}),
}

SCHEDULES = {
    "step": lambda o: lr_scheduler.StepLR(o, 3, 0.5),
    "exponential": lambda o: lr_scheduler.ExponentialLR(o, 0.9),
    "linear": lambda o: lr_scheduler.LinearLR(o, 0.9, 0.2, 7),
    "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS, eta_min=0.01),
    "warmup": lambda o: lr_scheduler.SequentialLR(
        o, [lr_scheduler.LinearLR(o, 0.25, 1, 3), lr_scheduler.CosineAnnealingLR(o, 6)], [4]
    ),
    "sequence": lambda o: lr_scheduler.SequentialLR(
        o,
        [
            lr_scheduler.ConstantLR(o, 0.5, 100),
            lr_scheduler.ExponentialLR(o, 0.8),
            lr_scheduler.StepLR(o, 2),
        ],
        [2, 5],
    ),
}


def optimizers():
    """The loss is `sum(noise[step] * weight + weight ** 2 / 2)`."""
    first, noise = 1.5 * torch.randn(3, 5), torch.randn(STEPS, 3, 5)
    yield from {"weight": first, "noise": noise}.items()
    for name, (kind, options) in OPTIMIZERS.items():
        weight = first.clone().requires_grad_()
        optimizer = kind([weight], lr=0.1, **options)
        for step in range(STEPS):
            weight.grad = noise[step] + weight.detach()
            optimizer.step()
        yield f"optimizer.{name}", weight

    pair = [first.clone().requires_grad_(), first[0].clone().requires_grad_()]
    pair[0].grad, pair[1].grad = noise[0].clone(), noise[1, 0].clone()
    torch.nn.utils.clip_grad_value_(pair, 0.75)
    torch.nn.utils.clip_grad_norm_(pair, 1.5)
    yield from {"clipped.0": pair[0].grad, "clipped.1": pair[1].grad}.items()


def schedules():
    for name, make in SCHEDULES.items():
        optimizer = optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1)
        schedule = make(optimizer)
        rates = []
        for _ in range(STEPS):
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            schedule.step()
        yield f"schedule.{name}", torch.tensor(rates)


def losses():
    targets, probabilities, logits = torch.rand(3, 4), torch.rand(3, 4), 3 * torch.randn(3, 4)
    targets[0] = torch.tensor([0, 1, 1, 0])
    probabilities[0] = torch.tensor([0, 1, 0, 1])
    logits[0] = torch.tensor([0, 800, -800, 40])
    yield from {"targets": targets, "probabilities": probabilities, "logits": logits}.items()
    for name, loss, given in [
        ("binary_cross_entropy", functional.binary_cross_entropy, probabilities),
        ("with_logits", functional.binary_cross_entropy_with_logits, logits),
        ("mse", functional.mse_loss, logits),
        ("power", lambda x, t: ((x - t).abs() ** 2.6).mean(), probabilities),
    ]:
        x = given.clone().requires_grad_()
        value = loss(x, targets)
        value.backward()
        yield from {f"loss.{name}": value, f"gradient.{name}": x.grad}.items()


tensors = {name: x.detach().clone() for name, x in [*optimizers(), *schedules(), *losses()]}
save_file(tensors, Path(__file__).with_name("pytorch.safetensors"))
