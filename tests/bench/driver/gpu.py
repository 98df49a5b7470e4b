"""One rank on an NVIDIA GPU, beside PyTorch on the same one."""

from collections.abc import Callable, Iterator
from functools import partial

from driver.contest import Contestant, Settings, contestant, require_close
from driver.processes import (
    BenchmarkError,
    Command,
    Figures,
    program,
    python_peer,
    with_environment,
)
from driver.table import Row
from driver.training import require_accuracy

ROUNDS = 3


def on_gpu(command: Command) -> Command:
    return with_environment({"TEGULA_DEVICE": "cuda"}, command)


def ours(*arguments: object) -> Contestant:
    return contestant(on_gpu(program("tegula_gpu", *arguments)))


def theirs(*arguments: object) -> Contestant:
    return contestant(python_peer("torch_gpu", *arguments))


def race(settings: Settings, *arguments: object) -> tuple[list[Figures], str, list[Figures]]:
    contestants = {"Tegula": ours(*arguments), "PyTorch": theirs(*arguments)}
    samples = settings.interleave(contestants, ROUNDS)
    return samples["Tegula"], "PyTorch", samples["PyTorch"]


def product(dtype: str, settings: Settings) -> Iterator[Row]:
    n = settings.size(16384, 2048)
    yield Row(f"GPU product, {n}², {dtype}", *race(settings, "product", dtype, n, 5), 0.95)


def cholesky(settings: Settings) -> Iterator[Row]:
    n = settings.size(32768, 2048)
    yield Row(f"GPU Cholesky, {n}², float64", *race(settings, "cholesky", "float64", n, 4), 0.85)


def chain(settings: Settings) -> Iterator[Row]:
    count = settings.size(2**29, 2**22)
    size = ("float64", count, 10)
    samples = settings.interleave(
        {
            "Tegula": ours("chain", *size),
            "eager": theirs("chain", *size),
            "copy": theirs("copy", *size),
        },
        ROUNDS,
    )
    for mine, peer in zip(samples["Tegula"], samples["eager"], strict=True):
        require_close(mine["value"], peer["value"], "the chain's sum")
    work = f"GPU chain of five ops and its sum, {count} float64"
    yield Row(work, samples["Tegula"], "PyTorch, eager", samples["eager"], 3)
    yield Row(work, samples["Tegula"], "a copy that moves as many bytes", samples["copy"], 0.8)


def eviction(settings: Settings) -> Iterator[Row]:
    n = settings.size(32768, 8192)
    command = on_gpu(program("tegula_gpu", "product", "float64", n, 3))
    one_operand = {"TEGULA_DEVICE_MEMORY": f"{8 * n * n // 2**20}MiB"}
    samples = settings.interleave(
        {"tight": contestant(with_environment(one_operand, command)), "roomy": contestant(command)},
        ROUNDS,
    )
    work = f"GPU product, {n}², float64, operands twice the device's budget"
    yield Row(work, samples["tight"], "Tegula, all on the device", samples["roomy"], 0.8)


def mlp(settings: Settings) -> Iterator[Row]:
    epochs = settings.size(5, 1)
    samples = settings.interleave(
        {
            "Tegula": contestant(on_gpu(program("tegula_gpu_mlp", epochs))),
            "eager": contestant(python_peer("torch_gpu_mlp", "eager", epochs)),
            "graphs": contestant(python_peer("torch_gpu_mlp", "graphs", epochs)),
        },
        ROUNDS,
    )
    require_accuracy(samples, 0.8 if settings.quick else 0.85)
    work = "GPU epoch of the MLP"
    yield Row(work, samples["Tegula"], "PyTorch, eager", samples["eager"], 3)
    yield Row(work, samples["Tegula"], "PyTorch, CUDA graphs", samples["graphs"])


def transformer(settings: Settings) -> Iterator[Row]:
    steps = settings.size(200, 2)
    samples = settings.interleave(
        {
            "Tegula": contestant(on_gpu(program("tegula_transformer", steps))),
            "eager": contestant(python_peer("torch_transformer", 1, steps, "cuda")),
        },
        ROUNDS,
    )
    losses = [runs[0]["loss"] for runs in samples.values()]
    # The first weights differ, so the losses are only near each other.
    if not abs(losses[0] / losses[1] - 1) < 0.1:
        raise BenchmarkError(f"the losses differ: {losses}")
    work = f"GPU transformer, {steps} steps"
    yield Row(work, samples["Tegula"], "PyTorch, eager", samples["eager"], 1)


BENCHMARKS: dict[str, Callable[[Settings], Iterator[Row]]] = {
    "gpu-gemm64": partial(product, "float64"),
    "gpu-gemm32": partial(product, "float32"),
    "gpu-gemm16": partial(product, "bfloat16"),
    "gpu-chain": chain,
    "gpu-eviction": eviction,
    "gpu-cholesky": cholesky,
    "gpu-mlp": mlp,
    "gpu-transformer": transformer,
}
