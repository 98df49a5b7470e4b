"""Cholesky and LU, beside ScaLAPACK."""

from collections.abc import Iterator
from functools import partial

from driver.contest import Settings, contestant, require_close
from driver.processes import on_ranks, program
from driver.products import Product, best_blis_kernel, best_scalapack
from driver.table import Row

BLOCKS = {"cholesky": (64, 128, 256, 512), "lu": (32, 64, 128, 256)}
RUNS = 2


def compare(kind: str, full_size: int, target: float | None, settings: Settings) -> Iterator[Row]:
    n = settings.size(full_size, 512)
    work = f"{'Cholesky' if kind == 'cholesky' else 'LU'} of {n}×{n} float64"
    side = settings.size(4096, 512)
    _, kernel = best_blis_kernel(settings, Product("float64", "general", side, side, side))
    ours = contestant(on_ranks(settings.ranks, program("tegula_factorization", kind, n, RUNS)))
    contestants = {"Tegula": ours}
    for triangle in "LU" if kind == "cholesky" else "L":
        command_for = partial(program, "scalapack_factorization", kind, n, RUNS, triangle)
        trial_for = partial(program, "scalapack_factorization", kind, side, RUNS, triangle)
        name, peer = best_scalapack(
            settings, f"{kind} of {side}, {triangle}", kernel, command_for, BLOCKS[kind], trial_for
        )
        contestants[f"{name}, {triangle}" if kind == "cholesky" else name] = peer
    samples = settings.interleave(contestants)
    mine = samples.pop("Tegula")
    best = min(samples, key=lambda name: sum(sample["seconds"] for sample in samples[name]))
    require_close(mine[0]["logdet"], samples[best][0]["logdet"], "Tegula's log-determinant")
    yield Row(work, mine, best, samples[best], target)


BENCHMARKS = {
    "cholesky": partial(compare, "cholesky", 4096, 1.2),
    "lu": partial(compare, "lu", 4096, 1.2),
    "cholesky-8192": partial(compare, "cholesky", 8192, None),
    "lu-8192": partial(compare, "lu", 8192, None),
}
