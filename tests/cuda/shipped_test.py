"""The shipped jobs and training configs under `--device cuda`. It needs an NVIDIA GPU."""

import json
import os
import signal

import numpy as np
from background import wait_until
from harness import ROOT
from libraries_test import BAND_PROBLEM
from training import TrainingTest, sets

# What the benchmarks ask of the CPU.
ACCURACIES = {"fashion-mlp": 0.85, "fashion-cnn": 0.9}
CUDA = ["--device", "cuda", "--stats", "stats.json"]


def figures_in(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return {name: float(figure) for name, figure in lines}


class Shipped(TrainingTest):
    def expect_work_on_the_gpu(self, may_fall_back=frozenset()):
        stats = json.loads((self.folder / "stats.json").read_text())
        self.assertLessEqual(set(stats["cpu_fallbacks"]), may_fall_back)
        self.assertGreater(stats["per_rank"][0]["device_tasks"], 0)

    def run_job(self, job, *flags, ranks=None):
        """What it prints, and the arrays that it saves."""
        text = self.tegula("run", job, *flags, ranks=ranks).stdout
        saved = [np.load(path) for path in self.folder.glob("component*.npy")]
        for path in self.folder.glob("component*.npy"):
            path.unlink()
        return text, saved

    def test_each_job_agrees_with_the_cpu_and_keeps_its_bits_on_any_ranks(self):
        jobs = sorted((ROOT / "configs/jobs").glob("*.tg"))
        self.assertGreater(len(jobs), 3)
        for job in jobs:
            with self.subTest(job.stem):
                text, saved = self.run_job(job, *CUDA)
                self.expect_work_on_the_gpu(BAND_PROBLEM)
                for ranks, flags in [(2, []), (3, ["--device-memory", "1GiB"])]:
                    other_text, others = self.run_job(job, *CUDA, *flags, ranks=ranks)
                    self.expect_work_on_the_gpu(BAND_PROBLEM)
                    self.assertEqual(other_text, text)
                    self.assertEqual([x.tobytes() for x in others], [x.tobytes() for x in saved])

                wanted_text, wanted = self.run_job(job)
                figures = figures_in(text)
                for name, figure in figures_in(wanted_text).items():
                    self.assertAlmostEqual(
                        figures[name], figure, msg=name, delta=2 if name == "steps" else 1e-9
                    )
                for found, expected in zip(saved, wanted, strict=True):
                    cosines = np.sum(found * expected, axis=0)[:10]
                    np.testing.assert_allclose(np.abs(cosines), 1, rtol=1e-9)

    def expect_same_bits_on_any_ranks(self, config, **values):
        self.write_config(config.read_text())
        for ranks, flags in [(None, []), (2, []), (3, ["--device-memory", "256MiB"])]:
            output = f"{config.stem}-{ranks or 1}"
            self.train(*CUDA, *flags, ranks=ranks, train_output=output, **values)
            self.expect_work_on_the_gpu()
            self.assert_same_runs(f"{config.stem}-1", output)

    def test_each_config_learns_as_on_the_cpu_and_keeps_its_bits_on_any_ranks(self):
        configs = {path.stem: path for path in (ROOT / "configs/train").glob("*.toml")}
        self.assertEqual(set(configs), set(ACCURACIES))
        for name, config in configs.items():
            with self.subTest(name):
                self.expect_same_bits_on_any_ranks(config)
                last = self.metrics(f"{name}-1")[-1]
                self.assertGreater(last["test_accuracy"], ACCURACIES[name])

    def test_ranks_that_share_each_batch_keep_the_bits(self):
        for name in ACCURACIES:
            with self.subTest(name):
                config = ROOT / f"configs/train/{name}.toml"
                self.expect_same_bits_on_any_ranks(config, train_shards=4, train_epochs=1)

    def test_a_killed_run_ends_with_the_bits_of_an_unbroken_one(self):
        self.write_config((ROOT / "configs/train/fashion-mlp.toml").read_text())
        endless = sets(train_epochs=10**6, train_checkpoint_every=100)
        run = self.start("train", "c.toml", *CUDA, *endless)
        wait_until(lambda: self.checkpoints() or run.process.poll() is not None, "a checkpoint")
        os.kill(run.process.pid, signal.SIGKILL)
        self.assertEqual(run.wait(), -signal.SIGKILL, run.err)

        values = {"train_epochs": len(self.metrics()) + 2, "train_checkpoint_every": 100}
        self.assertIn("--device", self.train("--resume", status=2, **values).err)
        self.train(*CUDA, "--resume", ranks=2, **values)
        self.train(*CUDA, train_output="whole", **values)
        self.assert_same_runs("run", "whole")
