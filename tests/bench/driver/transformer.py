"""The character-level transformer of examples/, beside PyTorch on the same cores."""

from collections.abc import Iterator

from driver.contest import Settings, contestant
from driver.processes import BenchmarkError, on_cores, program, python_peer, with_environment
from driver.table import Row
from driver.training import KEEP_MEMORY, best_of, layouts

ALLOCATORS: dict[str, dict[str, object]] = {"default": {}, "keeping": KEEP_MEMORY}


def epoch(settings: Settings) -> Iterator[Row]:
    cores = settings.ranks
    steps = settings.size(30, 2)
    ours = program("tegula_transformer", steps)
    theirs = python_peer("torch_transformer", cores, steps)
    layout, our_best = best_of(
        f"the transformer's layout on {cores} cores",
        {name: contestant(launch(ours)) for name, launch in layouts(cores).items()},
    )
    _, their_best = best_of(
        f"PyTorch's allocator for the transformer on {cores} cores",
        {
            name: contestant(on_cores(cores, with_environment(variables, theirs)))
            for name, variables in ALLOCATORS.items()
        },
    )
    samples = settings.interleave({"Tegula": our_best, "PyTorch": their_best}, usual_rounds=3)
    mine, peer = samples["Tegula"][0], samples["PyTorch"][0]
    # The first weights differ, so the losses are only near each other.
    if mine["parameters"] != peer["parameters"] or not abs(mine["loss"] / peer["loss"] - 1) < 0.1:
        raise BenchmarkError(f"the models or their losses differ: {mine} and {peer}")
    work = f"an epoch of the transformer, {steps} steps, best layout ({layout})"
    yield Row(work, samples["Tegula"], "PyTorch, threads", samples["PyTorch"], 1)
