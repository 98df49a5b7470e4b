"""NumPy and pandas. Arguments: `chain ELEMENTS`, `chain-in-place ELEMENTS` or `csv PATH`."""

import sys
import time

import numpy as np
import pandas as pd


def time_chain(count: int, *, in_place: bool) -> tuple[float, float]:
    t = np.arange(count) / count
    x, y = 2 * t - 1, 1 - t
    times = []
    for _ in range(2):
        started = time.perf_counter()
        if in_place:
            np.multiply(x, y, out=t)
            t += x
            np.sqrt(np.abs(t, out=t), out=t)
            t -= y
            total = t.sum()
        else:
            total = np.sum(np.sqrt(np.abs(x * y + x)) - y)
        times.append(time.perf_counter() - started)
    return min(times), float(total)


def time_csv(path: str) -> tuple[float, float]:
    started = time.perf_counter()
    table = pd.read_csv(path, dtype=np.float64, na_filter=False)
    seconds = time.perf_counter() - started
    return seconds, float(np.abs(table.to_numpy()).sum())


def main(work: str, argument: str) -> None:
    if work == "csv":
        seconds, value = time_csv(argument)
    else:
        seconds, value = time_chain(int(argument), in_place=work == "chain-in-place")
    print(f"seconds={seconds}\nvalue={value}")


if __name__ == "__main__":
    main(*sys.argv[1:])
