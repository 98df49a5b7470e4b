"""Forward and backward of a 64-64-10 MLP at batch 16 in eager PyTorch. Argument: STEPS."""

import math
import sys
import time

import torch
from torch.nn import functional


def wave(shape: tuple[int, ...], phase: float) -> torch.Tensor:
    positions = torch.arange(math.prod(shape), dtype=torch.float64).reshape(shape)
    return (torch.sin(positions * 0.37 + phase) * 0.3).float()


def main(steps: int) -> None:
    torch.set_num_threads(1)
    torch.autograd.set_multithreading_enabled(False)
    x, labels = wave((16, 64), 0), torch.arange(16) % 10
    shapes = [(64, 64), (64,), (64, 10), (10,)]
    w = [wave(shape, 1 + i).requires_grad_() for i, shape in enumerate(shapes)]
    times = []
    for _ in range(5):
        started = time.perf_counter()
        for _ in range(steps):
            logits = torch.addmm(w[3], torch.addmm(w[1], x, w[0]).relu_(), w[2])
            loss = functional.cross_entropy(logits, labels)
            gradients = torch.autograd.grad(loss, w)
        times.append(time.perf_counter() - started)
    value = loss.item() + sum(gradient.abs().sum().item() for gradient in gradients)
    print(f"seconds={min(times) / steps}\nvalue={value}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
