"""The cost of a task, beside StarPU and hand-written MPI."""

from collections.abc import Iterator
from functools import partial

from driver.contest import Contestant, Settings, contestant, fastest
from driver.processes import (
    WORK,
    Command,
    Figures,
    figures_of,
    on_cores,
    on_ranks,
    program,
    with_environment,
)
from driver.table import Row

PATTERNS = ("trivial", "stencil", "fft", "tree", "all-to-all")
STARPU_SCHEDULERS = ("eager", "prio", "ws", "lws")


def starpu(command: Command, scheduler: str, workers: int) -> Command:
    variables = {
        "STARPU_SCHED": scheduler,
        "STARPU_NCPU": workers,
        "STARPU_NOPENCL": 0,
        "STARPU_NCUDA": 0,
        "STARPU_WORKERS_GETBIND": 1,
        "STARPU_HOME": WORK,
        "STARPU_SILENT": 1,
    }
    return with_environment(variables, command)


def tegula_empty_tasks(settings: Settings, count: int) -> Command:
    return on_ranks(settings.ranks, program("tegula_empty_tasks", count))


def empty_tasks(settings: Settings) -> Iterator[Row]:
    count = settings.size(10**6, 10**4)
    candidates = {
        f"StarPU ({scheduler}, workers: {workers})": contestant(
            on_cores(
                settings.ranks, starpu(program("starpu_empty_tasks", count), scheduler, workers)
            )
        )
        for scheduler in STARPU_SCHEDULERS
        for workers in sorted({1, max(settings.ranks - 1, 1), settings.ranks})
    }
    work = f"{count:,} empty tasks"
    peer = fastest(f"{work}, {settings.ranks} cores", candidates)
    ours = contestant(tegula_empty_tasks(settings, count))
    samples = settings.interleave({"Tegula": ours, peer: candidates[peer]})
    yield Row(work, samples["Tegula"], peer, samples[peer], 2)


def scaling(settings: Settings) -> Iterator[Row]:
    def per_task(count: int) -> Figures:
        figures = figures_of(tegula_empty_tasks(settings, count))
        return figures | {"task_seconds": figures["seconds"] / count}

    least = settings.size(10**5, 10**3)
    contestants = {f"{n:,} tasks": partial(per_task, n) for n in (least, 10 * least, 100 * least)}
    samples = settings.interleave(contestants, usual_rounds=3)
    base, *larger = samples
    for figure, meaning in (("task_seconds", "time per task"), ("peak_bytes", "rank 0's memory")):
        for name in larger:
            peer = f"Tegula at {base}"
            yield Row(f"{meaning} at {name}", samples[name], peer, samples[base], figure=figure)


def starpu_mpi_candidates(settings: Settings, pattern: str) -> dict[str, Contestant]:
    # StarPU's MPI thread shares a core with its worker, so it must not spin.
    yielding = {"OMPI_MCA_mpi_yield_when_idle": 1}
    command = with_environment(yielding, program("starpu_task_bench", pattern))
    return {
        f"StarPU-MPI ({scheduler})": contestant(
            on_ranks(settings.ranks, starpu(command, scheduler, workers=1))
        )
        for scheduler in ("eager", "lws")
    }


def task_bench(pattern: str, settings: Settings) -> Iterator[Row]:
    candidates = starpu_mpi_candidates(settings, pattern)
    tuned = fastest(f"{pattern}, {settings.ranks} ranks", candidates)
    contestants = {
        "Tegula": contestant(on_ranks(settings.ranks, program("tegula_task_bench", pattern))),
        "MPI": contestant(on_ranks(settings.ranks, program("mpi_task_bench", pattern))),
        tuned: candidates[tuned],
    }
    samples = settings.interleave(contestants, usual_rounds=3)
    work = f"METG(50%), {pattern}"
    target = 1 / 20 if pattern == "stencil" else None
    yield Row(work, samples["Tegula"], "hand-written MPI", samples["MPI"], target)
    yield Row(work, samples["Tegula"], tuned, samples[tuned])
