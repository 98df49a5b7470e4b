"""Matrix products, beside BLIS, ScaLAPACK, and Tegula itself with ample memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from driver.contest import Contestant, Settings, contestant, fastest
from driver.processes import (
    WORK,
    BenchmarkError,
    Command,
    figures_of,
    on_ranks,
    program,
    with_environment,
)
from driver.table import Row, show_bytes

SCALAPACK_BLOCKS = (128, 256, 512, 1024)


@dataclass(frozen=True)
class Product:
    """The arguments of common/product.hpp."""

    dtype: str
    kind: str
    m: int
    n: int
    k: int
    runs: int = 2

    def run_by(self, name: str, *more: object) -> Command:
        return program(name, self.dtype, self.kind, self.m, self.n, self.k, self.runs, *more)

    def __str__(self) -> str:
        if self.kind == "gram":
            return f"XᵀX of {self.k}×{self.n} {self.dtype}"
        return f"{self.m}×{self.k}×{self.n} {self.dtype} product"


def best_blis_kernel(settings: Settings, product: Product) -> tuple[str, dict[str, int]]:
    """The kernel's name, and the environment that selects it."""
    listed = figures_of(on_ranks(1, program("blis_product", "kernels")))
    kernels = {name: {"BLIS_ARCH_TYPE": int(number)} for name, number in listed.items()}
    candidates = {name: blis(settings, product, kernels[name]) for name in kernels}
    best = fastest(f"BLIS, {product}, {settings.ranks} ranks", candidates)
    return best, kernels[best]


def blis(settings: Settings, product: Product, kernel: dict[str, int]) -> Contestant:
    command = with_environment(kernel, product.run_by("blis_product"))
    return contestant(on_ranks(settings.ranks, command))


def blas_library(folder: str) -> Path:
    for path in Path("/usr/lib").glob(f"*/{folder}/libblas.so.3"):
        return path
    raise BenchmarkError(f"there is no {folder}/libblas.so.3 under /usr/lib")


def scalapack_candidates(
    settings: Settings,
    kernel: dict[str, int],
    command_for: Callable[[int, int], Command],
    blocks: Sequence[int],
) -> dict[str, Contestant]:
    """`command_for` takes the rows of the grid of ranks, and the block size."""
    candidates = {}
    for blas, folder in (("BLIS", "blis-serial"), ("OpenBLAS", "openblas-serial")):
        variables = {**kernel, "LD_PRELOAD": blas_library(folder)}
        for rows in (rows for rows in range(1, settings.ranks + 1) if settings.ranks % rows == 0):
            for block in blocks[: settings.size(len(blocks), 1)]:
                name = f"ScaLAPACK ({blas}, grid {rows}×{settings.ranks // rows}, block {block})"
                command = command_for(rows, block)
                candidates[name] = contestant(
                    on_ranks(settings.ranks, with_environment(variables, command))
                )
    return candidates


def best_scalapack(
    settings: Settings,
    subject: str,
    kernel: dict[str, int],
    command_for: Callable[[int, int], Command],
    blocks: Sequence[int] = SCALAPACK_BLOCKS,
    trial_for: Callable[[int, int], Command] | None = None,
) -> tuple[str, Contestant]:
    """`subject` names the work that is searched: that of `trial_for`, if it is given."""
    trials = scalapack_candidates(settings, kernel, trial_for or command_for, blocks)
    best = fastest(f"{subject}, {settings.ranks} ranks", trials)
    return best, scalapack_candidates(settings, kernel, command_for, blocks)[best]


def compare(
    settings: Settings, product: Product, target: float, *, scalapack: bool = False
) -> Iterator[Row]:
    kernel_name, kernel = best_blis_kernel(settings, product)
    limit = f"independent BLIS processes ({kernel_name})"
    contestants = {
        "Tegula": contestant(on_ranks(settings.ranks, product.run_by("tegula_product"))),
        limit: blis(settings, product, kernel),
    }
    targets = {limit: target}
    if scalapack:
        name, tuned = best_scalapack(
            settings, str(product), kernel, partial(product.run_by, "scalapack_product")
        )
        contestants[name] = tuned
        targets[name] = 1
    samples = settings.interleave(contestants)
    for peer, least in targets.items():
        yield Row(str(product), samples["Tegula"], peer, samples[peer], least)


def square(dtype: str, settings: Settings) -> Iterator[Row]:
    n = settings.size(4096, 512)
    return compare(settings, Product(dtype, "general", n, n, n), 0.95, scalapack=True)


def ragged(settings: Settings) -> Iterator[Row]:
    n = settings.size(3000, 300)
    return compare(settings, Product("float64", "general", n + 1, n + 3, n - 1), 0.9)


def gram(settings: Settings) -> Iterator[Row]:
    return compare(settings, Product("float64", "gram", 784, 784, settings.size(60000, 3000)), 0.9)


def spill(settings: Settings) -> Iterator[Row]:
    n = settings.size(8192, 2048)
    budget = f"{settings.size(256, 64)}MiB"
    product = Product("float64", "general", n, n, n, runs=1)
    # TMPDIR may be held in memory, which would flatter the spill.
    folder = WORK / "spill"
    folder.mkdir(exist_ok=True)

    def under(memory: str, spill_dir: object) -> Contestant:
        variables = {"TEGULA_MEMORY": memory, "TEGULA_SPILL_DIR": spill_dir}
        return contestant(
            on_ranks(1, with_environment(variables, product.run_by("tegula_product")))
        )

    samples = settings.interleave(
        {"spilling": under(budget, folder), "in memory": under("4G", "none")}, usual_rounds=2
    )
    spilled = median(sample["spilled_bytes"] for sample in samples["spilling"])
    if spilled == 0:
        raise BenchmarkError(f"nothing was spilled under {budget}")
    work = f"{product} under {budget}, {show_bytes(spilled)} spilled"
    yield Row(work, samples["spilling"], "Tegula in memory", samples["in memory"], 0.8)
