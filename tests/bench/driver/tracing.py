"""What --trace costs: the demo job with it, beside the same job without."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from driver.contest import Settings
from driver.jobs import Job, check_demo, run_tegula
from driver.processes import ROOT, WORK, BenchmarkError, Figures
from driver.table import Row

TRACE = WORK / "trace.json"


def run_traced(settings: Settings, job: Job) -> Figures:
    TRACE.unlink(missing_ok=True)
    arguments = [*job.tegula_arguments, "--trace", str(TRACE)]
    figures = run_tegula(settings, replace(job, tegula_arguments=arguments))
    events = json.loads(TRACE.read_text())["traceEvents"]
    if len({event["pid"] for event in events if event.get("cat") == "task"}) != settings.ranks:
        raise BenchmarkError("the trace lacks a rank's tasks")
    return figures


def tracing(settings: Settings) -> Iterator[Row]:
    arguments = [str(ROOT / "configs/jobs/pca.tg"), "--set", f"output={WORK / 'component.npy'}"]
    job = Job("the demo job, traced", arguments, [], (), check_demo)
    contestants = {
        "traced": partial(run_traced, settings, job),
        "untraced": partial(run_tegula, settings, job),
    }
    # The difference is smaller than the noise of one run.
    samples = settings.interleave(contestants, usual_rounds=15)
    for work, figure in (
        (job.title, "seconds"),
        (f"{job.title}, with start-up and writing", "wall_seconds"),
    ):
        yield Row(work, samples["traced"], "Tegula untraced", samples["untraced"], 0.971, figure)
