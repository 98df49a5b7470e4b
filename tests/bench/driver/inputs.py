"""Input files, each made once beside the answer that a contestant must find."""

from pathlib import Path

import numpy as np

from driver.contest import note
from driver.processes import WORK

DATA = WORK / "data"
MATRIX_COLUMNS = 512
CSV_COLUMNS = 20


def is_missing(data: Path, answer: Path) -> bool:
    """The answer is written last, so it vouches for the data."""
    DATA.mkdir(exist_ok=True)
    missing = not (data.exists() and answer.exists())
    if missing:
        answer.unlink(missing_ok=True)
        note(f"writing {data}")
    return missing


def tall_matrix(mebibytes: int) -> tuple[Path, Path]:
    """Two .npy files: a float64 X, and XᵀX."""
    data, answer = DATA / f"tall-{mebibytes}.npy", DATA / f"tall-{mebibytes}-answer.npy"
    if is_missing(data, answer):
        block_rows = 8192
        rows = mebibytes * 2**20 // (8 * MATRIX_COLUMNS)
        generator = np.random.default_rng(1)
        gram = np.zeros((MATRIX_COLUMNS, MATRIX_COLUMNS))
        with data.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, MATRIX_COLUMNS)}
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, rows, block_rows):
                block = generator.random((min(block_rows, rows - start), MATRIX_COLUMNS))
                block.tofile(file)
                gram += block.T @ block
        np.save(answer, gram)
    return data, answer


def csv_table(megabytes: int) -> tuple[Path, float]:
    """A CSV file with a header and six decimals a cell, and the sum of the cells' magnitudes."""
    data, answer = DATA / f"table-{megabytes}.csv", DATA / f"table-{megabytes}-answer.txt"
    if is_missing(data, answer):
        generator = np.random.default_rng(1)
        millionths = 0
        with data.open("w") as file:
            file.write(",".join(f"column{i}" for i in range(CSV_COLUMNS)) + "\n")
            while file.tell() < megabytes * 10**6:
                block = generator.normal(scale=1e8, size=(2000, CSV_COLUMNS)).astype(np.int64)
                np.savetxt(file, block / 1e6, fmt="%.6f", delimiter=",")
                millionths += int(np.abs(block).sum())
        answer.write_text(repr(millionths / 10**6))
    return data, float(answer.read_text())
