"""The tuples that factorisations give, with the array API standard's names."""

from typing import NamedTuple

from tegula._tensor import Tensor


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class LUResult(NamedTuple):
    perm: Tensor
    L: Tensor
    U: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor
