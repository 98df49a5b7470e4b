"""Compiled functions that are planned once and replayed."""

from collections.abc import Iterator

from driver.contest import Settings, contestant
from driver.processes import BenchmarkError, on_ranks, program, python_peer
from driver.table import Row


def stencil(settings: Settings) -> Iterator[Row]:
    commands = {
        "Tegula": program("tegula_task_bench", "stencil", "replay"),
        "MPI": program("mpi_task_bench", "stencil"),
    }
    samples = settings.interleave(
        {name: contestant(on_ranks(settings.ranks, command)) for name, command in commands.items()}
    )
    work = "METG(50%), replayed stencil"
    yield Row(work, samples["Tegula"], "hand-written MPI", samples["MPI"], 1 / 5)


def small_mlp(settings: Settings) -> Iterator[Row]:
    steps = settings.size(2000, 50)
    peer = "PyTorch eager"
    commands = {mode: program("tegula_small_mlp", steps, mode) for mode in ("queued", "blocking")}
    commands[peer] = python_peer("torch_small_mlp", steps)
    samples = settings.interleave(
        {name: contestant(on_ranks(1, command)) for name, command in commands.items()}
    )
    theirs = samples.pop(peer)
    for mode, ours in samples.items():
        if not abs(ours[0]["value"] / theirs[0]["value"] - 1) < 1e-4:
            raise BenchmarkError(f"the loss and gradients differ: {ours[0]} and {theirs[0]}")
        yield Row(f"small MLP, forward and backward, {mode}", ours, peer, theirs, 5)


def scale(settings: Settings) -> Iterator[Row]:
    ranks = settings.size(1024, 16)
    command = on_ranks(1, program("tegula_replay_scale", ranks, 200))
    runs = settings.interleave({"Tegula": contestant(command)}, usual_rounds=3)["Tegula"]
    managing = [{"seconds": run["manager_seconds"]} for run in runs]
    yield Row(
        f"the manager's time for a step on {ranks:,} simulated ranks", managing, "the step", runs, 5
    )
