"""Linear algebra. The same functions are at the top of the package."""

from typing import Any

from tegula._errors import LinAlgError
from tegula._functions import (
    cholesky,
    cross,
    det,
    diagonal,
    eigh,
    eigvalsh,
    inv,
    lstsq,
    lu,
    matmul,
    matrix_norm,
    matrix_power,
    matrix_rank,
    matrix_transpose,
    norm,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    solve_triangular,
    svd,
    svd_lowrank,
    svdvals,
    tensordot,
    trace,
    vecdot,
    vector_norm,
)
from tegula._table import FUNCTIONS

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svd_lowrank",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def __getattr__(name: str) -> Any:
    # A job may write `linalg.` in front of any function.
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    raise AttributeError(f"module 'tegula.linalg' has no attribute '{name}'")
