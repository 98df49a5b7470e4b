"""Files that NumPy, SciPy and safetensors write are read exactly, and the other way round."""

import gzip
import json
import os
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.io
import scipy.sparse
from safetensors import numpy as safetensors

TEGULA = os.environ["TEGULA"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
SHAPES = [(), (0, 3), (7,), (5, 7), (3, 4, 5)]
MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def sample(dtype, shape):
    """Random bits, so that every digit matters. NaNs become the one that text can name."""
    random = np.random.default_rng(1)
    if dtype == "bool":
        return np.array(random.random(shape) < 0.5)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    array = np.frombuffer(random.bytes(size + 8)[:size], dtype).reshape(shape).copy()
    if array.dtype.kind == "f":
        array[np.isnan(array)] = np.nan
    return array


class JobCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_job(self, lines, *options):
        (self.folder / "job.tg").write_text("\n".join(lines) + "\n")
        command = [TEGULA, "run", "job.tg", *options]
        self.succeed(command, TEGULA_LOCAL_RANKS="3", TEGULA_THREADS="1")

    def succeed(self, command, **environment):
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_same(self, got, expected):
        expected = expected.astype(expected.dtype.newbyteorder("="))
        self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
        self.assertEqual(got.tobytes(), expected.tobytes())


class Reading(JobCase):
    def check(self, cases, tile="3"):
        """`cases` maps the arguments of `load` to the array that it must give."""
        job = [f'save("out{i}.npy", load({call}))' for i, call in enumerate(cases)]
        self.run_job(job, "--tile", tile)
        for i, (call, expected) in enumerate(cases.items()):
            with self.subTest(call):
                self.assert_same(np.load(self.folder / f"out{i}.npy"), expected)

    def test_npy_of_every_type_order_and_version(self):
        arrays = [sample(dtype, shape) for dtype in DTYPES for shape in SHAPES]
        arrays += [a.astype(a.dtype.newbyteorder(">"), order="F") for a in arrays]
        for i, array in enumerate(arrays):
            with (self.folder / f"{i}.npy").open("wb") as file:
                np.lib.format.write_array(file, array, version=(1 + i % 3, 0))
        self.check({f'"{i}.npy"': array for i, array in enumerate(arrays)})

    def test_npz_stored_deflated_and_zip64(self):
        arrays = {"a": sample("float64", (300, 170)), "é": sample("int16", (40, 9, 70)).T}
        np.savez(self.folder / "stored.npz", **arrays)
        np.savez_compressed(self.folder / "deflated.npz", **arrays)
        with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
            np.savez_compressed(self.folder / "zip64.npz", **arrays)
        np.savez(self.folder / "lone.npz", arrays["a"])
        cases = {
            f'"{file}.npz", name="{name}"': array
            for file in ("stored", "deflated", "zip64")
            for name, array in arrays.items()
        }
        self.check(cases | {'"lone.npz"': arrays["a"]}, tile="50")

    def test_safetensors(self):
        arrays = {f"{dtype}{shape}": sample(dtype, shape) for dtype in DTYPES for shape in SHAPES}
        safetensors.save_file(arrays, self.folder / "a.safetensors", metadata={"by": "test"})
        self.check({f'"a.safetensors", name="{name}"': array for name, array in arrays.items()})

    def test_matrix_market(self):
        a = np.random.default_rng(1).normal(size=(7, 7))
        a[a < 0] = 0
        dense = [a[:4], a + a.T, a - a.T, sample("int64", (4, 5)), sample("uint64", (4, 5))]
        matrices = dense + [scipy.sparse.coo_array(matrix) for matrix in dense]
        for i, matrix in enumerate(matrices):
            scipy.io.mmwrite(self.folder / f"{i}.mtx", matrix)
        scipy.io.mmwrite(self.folder / "pattern.mtx", matrices[6], field="pattern")
        cases = {f'"{i}.mtx"': matrix for i, matrix in enumerate(dense + dense)}
        self.check(cases | {'"pattern.mtx"': (dense[1] != 0).astype("float64")})

    def test_text_from_savetxt(self):
        a = sample("float64", (900, 40))
        names = ",".join(f"c{i}" for i in range(40))
        np.savetxt(self.folder / "a.txt", a)
        np.savetxt(self.folder / "a.csv.gz", a, delimiter=",", header=names)
        np.savetxt(self.folder / "a.tsv", a, delimiter="\t", newline="\r\n", encoding="utf-16")
        cases = {f'"{name}"': a for name in ("a.txt", "a.csv.gz", "a.tsv")}
        cases['"a.csv.gz", columns=["c7", 0]'] = a[:, [7, 0]]
        cases['["a.txt", "a.ts?"]'] = np.concatenate([a, a])
        self.check(cases, tile="64")


class Writing(JobCase):
    def saved(self, extension, shapes):
        arrays = [sample(dtype, shape) for dtype in DTYPES for shape in shapes]
        for i, array in enumerate(arrays):
            np.save(self.folder / f"{i}.npy", array)
        job = [f'save("{i}.{extension}", load("{i}.npy"))' for i in range(len(arrays))]
        self.run_job(job, "--tile", "3")
        return [(self.folder / f"{i}.{extension}", array) for i, array in enumerate(arrays)]

    def test_safetensors(self):
        for path, array in self.saved("safetensors", SHAPES):
            self.assert_same(safetensors.load_file(path)["tensor"], array)

    def test_csv(self):
        for path, array in self.saved("csv", [(7,), (5, 7)]):
            self.assert_same(np.loadtxt(path, array.dtype, delimiter=","), array)
            self.assert_same(np.loadtxt(path, delimiter=","), array.astype("float64"))

    def test_matrix_market(self):
        for path, array in self.saved("mtx", [(5, 7)]):
            wide = array.dtype if array.dtype == "uint64" else "int64"
            expected = array.astype("float64" if array.dtype.kind == "f" else wide)
            self.assert_same(scipy.io.mmread(path), expected)


class Ranks(JobCase):
    """Under mpirun, with a rank whose view of the files differs from rank 0's."""

    JOB = (
        'x = load("data/a.npy")\n'
        'save("data/a.npy", x + 1)\n'
        'save("data/sum.npy", load("data/a.npy") + x + load("data/a.csv") + load("data/a.gz"))\n'
        'save("data/old.csv", x)\n'
    )

    def check(self, second_rank):
        data = self.folder / "data"
        data.mkdir()
        a = np.arange(35.0 * 20).reshape(35, 20)
        np.save(data / "a.npy", a)
        np.savetxt(data / "a.csv", a, delimiter=",")
        (data / "a.gz").write_bytes(gzip.compress((data / "a.npy").read_bytes()))
        run = [TEGULA, "run", "-e", self.JOB, "--tile", "4", "--stats", self.folder / "stats.json"]
        ranks = ["-np", "1", *run, ":", "-np", "1", *second_rank, *run, ":", "-np", "1", *run]
        self.succeed(["mpirun", "--oversubscribe", *ranks], **MPI_AS_ROOT)
        self.assert_same(np.load(data / "sum.npy"), 4 * a + 1)
        self.assert_same(np.loadtxt(data / "old.csv", delimiter=","), a)
        self.assertEqual(list(data.glob(".*")), [])
        self.assertEqual(json.loads((self.folder / "stats.json").read_text())["ranks"], 3)

    def test_paths_are_relative_to_rank_0(self):
        self.check(["-wdir", "/"])

    def test_a_rank_that_cannot_see_the_folder_is_served_by_others(self):
        blind = ["env", f"LD_PRELOAD={os.environ['HIDE_FOLDER']}", f"HIDDEN={self.folder}/data/"]
        self.check(blind)
        job = f'load("{self.folder}/data/a.npy")'
        alone = subprocess.run([*blind, TEGULA, "run", "-e", job], capture_output=True, text=True)
        self.assertIn("no such file", alone.stderr)


if __name__ == "__main__":
    unittest.main()
