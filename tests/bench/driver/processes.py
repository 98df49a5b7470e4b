"""Starts contestants, and reads the figures that they print."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WORK = ROOT / "build/bench"
"""Programs, generated inputs and remembered settings."""

LONGEST_RUN_SECONDS = 900

Command = list[str]
Figures = dict[str, float]


class BenchmarkError(Exception):
    """A contestant failed, or its result is wrong."""


def program(name: str, *arguments: object) -> Command:
    return [str(WORK / "bin" / name), *map(str, arguments)]


def python_peer(name: str, *arguments: object) -> Command:
    script = ROOT / "tests/bench/peers" / f"{name}.py"
    # A forced core type would keep NumPy's OpenBLAS from its best kernel.
    unforced = ["env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE"]
    return [*unforced, "OPENBLAS_NUM_THREADS=1", sys.executable, str(script), *map(str, arguments)]


def with_environment(variables: Mapping[str, object], command: Command) -> Command:
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *command]


def on_ranks(count: int, command: Command) -> Command:
    """One process on each of the first cores."""
    return ["mpirun", "-np", str(count), "--map-by", "core", "--bind-to", "core", *command]


def on_cores(count: int, command: Command) -> Command:
    """One process, which shares with its children the cores that `on_ranks` uses."""
    return ["mpirun", "-np", "1", "--map-by", f"slot:PE={count}", "--bind-to", "core", *command]


def output_of(command: Command) -> str:
    """Runs the command, with no settings inherited that would change a contestant's speed."""
    prefixes = ("TEGULA_", "STARPU_", "BLIS_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}
    done = subprocess.run(
        ["timeout", "--foreground", str(LONGEST_RUN_SECONDS), *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchmarkError(
            f"exit status {done.returncode} from {shlex.join(command)}\n{done.stderr}"
        )
    return done.stdout


def figures_in(output: str) -> Figures:
    """The lines of the form `name=number`."""
    return {name: float(text) for name, text in re.findall(r"^(\w+)=(\S+)$", output, re.MULTILINE)}


def figures_of(command: Command) -> Figures:
    return figures_in(output_of(command))
