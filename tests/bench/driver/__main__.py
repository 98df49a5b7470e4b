"""Runs benchmarks beside their peers, and prints median ratios: above 1, Tegula is ahead."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial

from driver import (
    arrays,
    convolution,
    factorizations,
    gpu,
    inference,
    jobs,
    orthogonal,
    plans,
    products,
    replay,
    tasks,
    tracing,
    training,
    transformer,
)
from driver.contest import TUNED, Settings, processor
from driver.processes import BenchmarkError
from driver.table import Row, render

BENCHMARKS: dict[str, Callable[[Settings], Iterator[Row]]] = {
    "gemm64": partial(products.square, "float64"),
    "gemm32": partial(products.square, "float32"),
    "ragged": products.ragged,
    "gram": products.gram,
    "empty-tasks": tasks.empty_tasks,
    "scaling": tasks.scaling,
    **{pattern: partial(tasks.task_bench, pattern) for pattern in tasks.PATTERNS},
    "chain": arrays.chain,
    "csv": arrays.csv,
    "demo": jobs.demo,
    "npy-gram": jobs.npy_gram,
    "spill": products.spill,
    **factorizations.BENCHMARKS,
    **orthogonal.BENCHMARKS,
    "replay-stencil": replay.stencil,
    "small-mlp": replay.small_mlp,
    "replay-scale": replay.scale,
    "train-mlp": training.mlp,
    "train-cnn": convolution.cnn,
    "train-transformer": transformer.epoch,
    "infer-minilm": inference.minilm,
    "infer-resnet": inference.resnet,
    "limited-link": plans.limited_link,
    "plan-accuracy": plans.accuracy,
    "plan-scale": plans.scale,
    "tracing": tracing.tracing,
}
EVERY_BENCHMARK = BENCHMARKS | gpu.BENCHMARKS
"""Those that need a GPU run only when they are named."""


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    usual, on_gpu = ", ".join(BENCHMARKS), ", ".join(gpu.BENCHMARKS)
    add("names", nargs="*", metavar="NAME", help=f"by default all of: {usual}; on a GPU: {on_gpu}")
    add("--repeats", type=positive, metavar="N", help="rounds (default: 2 to 5, by benchmark)")
    add("--quick", action="store_true", help="small sizes and one round, to see that all runs")
    add("--ranks", type=positive, default=2, metavar="N", help="ranks, one core each (default: 2)")
    add("--memory", default="64MiB", metavar="SIZE", help="a rank's budget beside Dask (64MiB)")
    add("--retune", action="store_true", help="forget the peers' best settings")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in EVERY_BENCHMARK:
            parser.error(f"no benchmark is named {name}; there are: {usual}, {on_gpu}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(arguments.repeats, arguments.quick, arguments.ranks, arguments.memory)
    if arguments.retune:
        TUNED.unlink(missing_ok=True)
    rows: list[Row] = []
    failed = []
    for name in arguments.names or BENCHMARKS:
        print(name, file=sys.stderr)
        try:
            rows.extend(EVERY_BENCHMARK[name](settings))
        except BenchmarkError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed.append(name)
    print(f"\n{processor()}, {settings.ranks} ranks\n\n{render(rows)}")
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
