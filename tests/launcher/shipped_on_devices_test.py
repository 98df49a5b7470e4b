"""Every job and training config that ships, on OpenCL and a little of its data.

tests/cuda/shipped_test.py builds on these classes, for CUDA and all of the data.
"""

import gzip
import json
import re
import signal
import struct

import numpy as np
from background import wait_until
from harness import ROOT
from training import TrainingTest, sets

FASHION = "/usr/share/datasets/fashion-mnist"
PANELS = {"choose_pivots", "factor_cholesky", "factor_panel"}
BAND_PROBLEM = {"chase_bulges", "band_values", "divide_band", "band_vectors", "solve_band"}
DEVICE = ["--device", "opencl", "--threads", 1, "--stats", "stats.json"]
FILES = {
    "data_inputs": "train-images-idx3-ubyte.gz",
    "data_labels": "train-labels-idx1-ubyte.gz",
    "data_test_inputs": "t10k-images-idx3-ubyte.gz",
    "data_test_labels": "t10k-labels-idx1-ubyte.gz",
}


class ShippedTest(TrainingTest):
    def write_samples(self, count):
        for name in FILES.values():
            shape = (count, 28, 28) if "images" in name else (count,)
            with gzip.open(f"{FASHION}/{name}") as file:
                header = bytearray(file.read(4 + 4 * len(shape)))
                elements = file.read(int(np.prod(shape)))
            header[4:8] = struct.pack(">I", count)
            (self.folder / name).write_bytes(gzip.compress(header + elements, 1))

    def assert_device_did_the_work(self, allowed=frozenset(), budget=None):
        stats = json.loads((self.folder / "stats.json").read_text())
        self.assertLessEqual(set(stats["cpu_fallbacks"]), allowed)
        self.assertGreater(sum(rank.get("device_tasks", 0) for rank in stats["per_rank"]), 0)
        if budget:
            self.assertGreater(sum(rank["evicted_bytes"] for rank in stats["per_rank"]), 0)
            self.assertLessEqual(max(r["device_peak_bytes"] for r in stats["per_rank"]), budget)


class Jobs(ShippedTest):
    device = DEVICE
    may_fall_back = PANELS | BAND_PROBLEM
    tiling = ["--tile", 128]
    parameters = {"images": FILES["data_inputs"], "data": ".", "n": 600, "output": "out.npy"}

    def other_runs(self, path):
        """The ranks and flags of each, and the budget that it must evict tiles to keep, if any."""
        # A band's vectors come in strips of whole columns.
        budget = 2**21 if "eigh(" in path.read_text() else 5 * 2**17
        return [(3, ["--device-memory", budget], budget)]

    def run_job(self, path, *options, ranks=None):
        """What it prints, and what it saves."""
        words = ["run", path, *self.tiling, *options]
        for name in re.findall(r'param\("(\w+)"', path.read_text()):
            if name in self.parameters:
                words += ["--set", f"{name}={self.parameters[name]}"]
        run = self.start(*words, ranks=ranks)
        self.assertEqual(run.wait(), 0, run.err)
        output = self.folder / "out.npy"
        saved = np.load(output) if output.exists() else np.zeros((1, 1))
        output.unlink(missing_ok=True)
        return run.out, saved

    def test_each_stays_on_the_device_and_has_one_set_of_bits(self):
        self.write_samples(200)
        paths = sorted((ROOT / "configs/jobs").glob("*.tg"))
        self.assertGreaterEqual(len(paths), 4)
        for path in paths:
            with self.subTest(path.name):
                printed, saved = self.run_job(path, *self.device)
                self.assert_device_did_the_work(self.may_fall_back)
                cpu_printed, cpu_saved = self.run_job(path)
                found, wanted = (
                    [float(line.split()[-1]) for line in text.splitlines()]
                    for text in (printed, cpu_printed)
                )
                # Conjugate gradients may take a step or two more.
                slack = np.where([line[:5] == "steps" for line in printed.splitlines()], 3, 1e-9)
                self.assertTrue((np.abs(np.subtract(found, wanted)) <= slack).all(), printed)
                # Only the leading components are well defined, and not their signs.
                np.testing.assert_allclose(
                    abs(saved[:, :20]), abs(cpu_saved[:, :20]), atol=1e-9, equal_nan=False
                )

                for ranks, flags, budget in self.other_runs(path):
                    other = self.run_job(path, *self.device, *flags, ranks=ranks)
                    self.assert_device_did_the_work(self.may_fall_back, budget)
                    self.assertEqual(other[0], printed)
                    self.assertTrue(other[1].tobytes() == saved.tobytes())


class Training(ShippedTest):
    def test_each_config_stays_on_the_device_and_has_one_set_of_bits(self):
        self.write_samples(16)
        budget = 4 * 2**20
        values = FILES | {"train_epochs": 1, "train_batch": 8}
        paths = sorted((ROOT / "configs/train").glob("*.toml"))
        self.assertGreaterEqual(len(paths), 2)
        for path in paths:
            with self.subTest(path.name):
                self.write_config(path.read_text())
                alone, cpu, tight = (f"{path.stem}-{name}" for name in ("alone", "cpu", "tight"))
                self.train(*DEVICE, train_output=alone, **values)
                self.assert_device_did_the_work()
                self.train(train_output=cpu, **values)
                for key in ("loss", "test_loss"):
                    self.assertAlmostEqual(
                        self.metrics(alone)[0][key], self.metrics(cpu)[0][key], 3
                    )
                # Adam takes a whole step for a gradient that is all rounding, so a few differ.
                for name, wanted in self.weights(cpu).items():
                    self.assertLess(np.abs(self.weights(alone)[name] - wanted).mean(), 1e-5, name)

                self.train(
                    *DEVICE, "--device-memory", budget, ranks=3, train_output=tight, **values
                )
                self.assert_device_did_the_work(budget=budget)
                self.assert_same_runs(alone, tight)

    def test_a_stopped_run_resumes_on_other_ranks_and_its_package_runs_on_the_device(self):
        run = self.start("train", "c.toml", *DEVICE, *sets(train_epochs=10**6))
        wait_until(lambda: self.checkpoints() or run.process.poll() is not None, "a checkpoint")
        run.process.send_signal(signal.SIGUSR1)
        self.assertEqual(run.wait(), 75, run.err)
        epochs = len(self.metrics()) + 2
        refusal = self.train("--resume", status=2, train_epochs=epochs)
        self.assertIn("--device was 'opencl'", refusal.err)
        self.train("--resume", *DEVICE, ranks=2, train_epochs=epochs)
        self.assert_device_did_the_work()
        self.train(*DEVICE, train_output="whole", train_epochs=epochs)
        self.assert_same_runs("run", "whole")

        wanted = self.infer()
        self.tegula(
            "infer", "run/model.tgpkg", "--input", "input=x.npy", "--output-dir", "d", *DEVICE
        )
        self.assert_device_did_the_work()
        found = np.load(self.folder / "d/output.npy")
        np.testing.assert_allclose(found, wanted, atol=1e-5, equal_nan=False)
