"""Runs a model on one batch, again and again. Arguments: MODEL, FOLDER, RUNS, LAYOUT.

The folder has a .npy file for each input, and gets the first output as peer.npy. The layouts use
all the cores that the process may:

    threads    one process, with a thread for each core
    shares     a process for each core, which has its share of each batch
    turns      a process for each core, which has whole batches of its own
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

WARM_UP = 2


def open_session(model: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def work(place: int, cores: list[int], start: Any, results: Any) -> None:
    """Puts its place, its seconds for a run, and its output."""
    model, folder, runs, layout = sys.argv[1:]
    if layout != "threads":
        os.sched_setaffinity(0, {cores[place]})
    session = open_session(model, len(cores) if layout == "threads" else 1)
    inputs = {port.name: np.load(Path(folder, f"{port.name}.npy")) for port in session.get_inputs()}
    if layout == "shares":
        inputs = {name: np.array_split(x, len(cores))[place] for name, x in inputs.items()}
    for _ in range(WARM_UP):
        session.run(None, inputs)
    start.wait(timeout=600)
    started = time.perf_counter()
    for _ in range(int(runs)):
        output = session.run(None, inputs)[0]
    results.put((place, (time.perf_counter() - started) / int(runs), output))


def main() -> None:
    _, folder, _, layout = sys.argv[1:]
    cores = sorted(os.sched_getaffinity(0))
    count = 1 if layout == "threads" else len(cores)
    context = multiprocessing.get_context("spawn")
    start, results = context.Barrier(count), context.Queue()
    for place in range(count):
        context.Process(target=work, args=(place, cores, start, results), daemon=True).start()
    _, times, outputs = zip(*sorted(results.get(timeout=600) for _ in range(count)), strict=True)
    np.save(Path(folder, "peer.npy"), np.concatenate(outputs) if layout == "shares" else outputs[0])
    # Processes that take turns do not wait for each other, so their rates add up.
    print(f"seconds={1 / sum(1 / each for each in times) if layout == 'turns' else max(times)}")


if __name__ == "__main__":
    main()
