"""PyTorch on a GPU. Arguments: `product|chain|copy|cholesky DTYPE SIZE RUNS`."""

import sys
import time
from collections.abc import Callable

import torch

Work = Callable[[], object]


def seconds_of(work: Work) -> float:
    torch.cuda.synchronize()
    started = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - started


def product(dtype: torch.dtype, n: int) -> Work:
    a, b = torch.randn(2, n, n, dtype=dtype)
    return lambda: a @ b


def chain(dtype: torch.dtype, count: int) -> Work:
    ramp = torch.arange(count, dtype=dtype) / count
    x, y = 2 * ramp - 1, 1 - ramp

    def total() -> float:
        return float(((x * y + x).abs().sqrt() - y).sum().item())

    print(f"value={total()}")
    return total


def copy(dtype: torch.dtype, count: int) -> Work:
    """Moves as many bytes, read and written, as the chain must read."""
    x, y = torch.rand(2, count, dtype=dtype)
    return lambda: y.copy_(x)


def cholesky(dtype: torch.dtype, n: int) -> Work:
    noise = torch.rand(n, n, dtype=dtype)
    a = noise + noise.T
    a.diagonal().add_(2 * n)
    return lambda: torch.linalg.cholesky(a)


if __name__ == "__main__":
    torch.set_default_device("cuda")
    name, dtype, size, runs = sys.argv[1:]
    prepare = {each.__name__: each for each in (product, chain, copy, cholesky)}[name]
    work = prepare(getattr(torch, dtype), int(size))
    print(f"seconds={min(seconds_of(work) for _ in range(int(runs)))}")
