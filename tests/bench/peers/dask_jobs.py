"""Dask distributed on loopback. Arguments: WORKERS CHUNK_ROWS, `demo IMAGES` or `gram IN OUT`."""

import gzip
import re
import sys
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client
from numpy.typing import NDArray

IMAGES_SHAPE = (60000, 784)
IDX_HEADER_BYTES = 16
POWER_STEPS = 60


def read_images(path: str) -> NDArray[np.uint8]:
    pixels = gzip.decompress(Path(path).read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=IDX_HEADER_BYTES).reshape(IMAGES_SHAPE)


def demo(chunk_rows: int, path: str) -> None:
    images = da.from_delayed(dask.delayed(read_images)(path), IMAGES_SHAPE, np.uint8)
    x = images.rechunk((chunk_rows, -1)).astype(np.float64) / 255
    centred = x - x.mean(axis=0)
    covariance = (centred.T @ centred / (len(x) - 1)).compute()
    # The covariance is small, so a Dask user would go on in NumPy.
    v = np.ones(len(covariance))
    for _ in range(POWER_STEPS):
        v = covariance @ v
        v /= np.linalg.norm(v)
    print(np.trace(covariance), v @ covariance @ v)


def read_rows(path: str, offset: int, rows: int, columns: int) -> NDArray[np.float64]:
    return np.fromfile(path, np.float64, rows * columns, offset=offset).reshape(rows, columns)


def gram(chunk_rows: int, path: str, result: str) -> None:
    mapped = np.load(path, mmap_mode="r")
    rows, columns = mapped.shape
    chunks = []
    # Each worker reads its own chunks: a memory map would travel whole with the graph.
    for start in range(0, rows, chunk_rows):
        shape = (min(chunk_rows, rows - start), columns)
        read = dask.delayed(read_rows)(path, mapped.offset + start * mapped.strides[0], *shape)
        chunks.append(da.from_delayed(read, shape, np.float64))
    x = da.concatenate(chunks)
    np.save(result, (x.T @ x).compute())


def peak_resident_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def main(workers: str, chunk_rows: str, work: str, *paths: str) -> None:
    with Client(
        n_workers=int(workers),
        threads_per_worker=1,
        memory_limit=None,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as client:
        da.ones((64, 64), chunks=8).sum().compute()  # The workers import dask.array.
        started = time.perf_counter()
        (demo if work == "demo" else gram)(int(chunk_rows), *paths)
        print(f"seconds={time.perf_counter() - started}")
        # This process holds the client and the scheduler.
        print(f"peak_bytes={peak_resident_bytes() + sum(client.run(peak_resident_bytes).values())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
