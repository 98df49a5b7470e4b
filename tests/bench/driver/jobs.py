"""Whole jobs through the tegula command, beside Dask distributed."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from driver.contest import Settings, fastest
from driver.inputs import tall_matrix
from driver.processes import (
    ROOT,
    WORK,
    BenchmarkError,
    Command,
    Figures,
    figures_in,
    on_cores,
    on_ranks,
    output_of,
    python_peer,
)
from driver.table import Row

DEMO_IMAGES = "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz"
DEMO_ANSWERS = {"trace": 68.21739795109511, "largest eigenvalue": 19.80980567304381}


@dataclass(frozen=True)
class Job:
    title: str
    tegula_arguments: list[str]
    dask_arguments: list[object]
    chunk_rows: tuple[int, ...]
    check: Callable[[str], None]
    """Takes what a contestant printed."""

    def run(self, command: Command) -> Figures:
        started = time.perf_counter()
        output = output_of(command)
        wall_seconds = time.perf_counter() - started
        self.check(output)
        return figures_in(output) | {"wall_seconds": wall_seconds}


def run_tegula(settings: Settings, job: Job) -> Figures:
    stats, peaks = WORK / "stats.json", WORK / "peaks.txt"
    peaks.write_text("")
    command = [
        *("/usr/bin/time", "--format=%M", "--append", f"--output={peaks}"),
        *(str(ROOT / "build/bin/tegula"), "run", *job.tegula_arguments),
        *("--threads", "1", "--memory", settings.memory, "--stats", str(stats)),
    ]
    return job.run(on_ranks(settings.ranks, command)) | {
        "seconds": json.loads(stats.read_text())["seconds"],
        "peak_bytes": 1024 * sum(map(int, peaks.read_text().split())),
    }


def run_dask(settings: Settings, job: Job, chunk_rows: int) -> Figures:
    command = python_peer("dask_jobs", settings.ranks, chunk_rows, *job.dask_arguments)
    return job.run(on_cores(settings.ranks, command))


def compare(settings: Settings, job: Job) -> Iterator[Row]:
    candidates = {
        f"Dask (chunks of {rows} rows)": partial(run_dask, settings, job, rows)
        for rows in job.chunk_rows[: settings.size(len(job.chunk_rows), 1)]
    }
    peer = fastest(f"{job.title}, {settings.ranks} workers", candidates)
    contestants = {"Tegula": partial(run_tegula, settings, job), peer: candidates[peer]}
    samples = settings.interleave(contestants, usual_rounds=3)
    for work, target, figure in (
        (job.title, 2, "seconds"),
        (f"{job.title}, with start-up", None, "wall_seconds"),
        (f"{job.title}, memory under {settings.memory} a rank", 4, "peak_bytes"),
    ):
        yield Row(work, samples["Tegula"], peer, samples[peer], target, figure)


def check_demo(output: str) -> None:
    printed = [float(number) for number in re.findall(r"\d+\.\d+", output)]
    for name, answer in DEMO_ANSWERS.items():
        if not any(math.isclose(number, answer, rel_tol=1e-9) for number in printed):
            raise BenchmarkError(f"the {name} is {answer}, but the job printed:\n{output}")


def demo(settings: Settings) -> Iterator[Row]:
    job = Job(
        "the demo job",
        [str(ROOT / "configs/jobs/pca.tg"), "--set", f"output={WORK / 'component.npy'}"],
        ["demo", DEMO_IMAGES],
        (7500, 1875, 3750, 15000, 30000),
        check_demo,
    )
    return compare(settings, job)


def npy_gram(settings: Settings) -> Iterator[Row]:
    mebibytes = settings.size(4096, 64)
    data, answer = tall_matrix(mebibytes)
    result = WORK / "gram.npy"

    def check(_output: str) -> None:
        actual, expected = np.load(result), np.load(answer)
        result.unlink()
        if actual.shape != expected.shape or not np.allclose(actual, expected, rtol=1e-11, atol=0):
            raise BenchmarkError("XᵀX is wrong")

    job = Job(
        f"XᵀX of a {mebibytes} MiB .npy",
        ["-e", f"x = load({str(data)!r})\nsave({str(result)!r}, x.T @ x)"],
        ["gram", data, result],
        (4096, 8192, 16384, 32768, 65536),
        check,
    )
    return compare(settings, job)
