"""The shipped jobs and training configs under `--device cuda`. It needs an NVIDIA GPU."""

import os
import signal

import shipped_on_devices_test as on_devices
from background import wait_until
from harness import ROOT
from training import sets

# What the benchmarks ask of the CPU.
ACCURACIES = {"fashion-mlp": 0.85, "fashion-cnn": 0.9}
CUDA = ["--device", "cuda", "--stats", "stats.json"]


class Jobs(on_devices.Jobs):
    device = CUDA
    may_fall_back = on_devices.BAND_PROBLEM
    tiling = []
    parameters = {"output": "out.npy"}

    def other_runs(self, path):
        return [(2, [], None), (3, ["--device-memory", "1GiB"], None)]


class Training(on_devices.ShippedTest):
    def expect_same_bits_on_any_ranks(self, config, **values):
        self.write_config(config.read_text())
        for ranks, flags in [(None, []), (2, []), (3, ["--device-memory", "256MiB"])]:
            output = f"{config.stem}-{ranks or 1}"
            self.train(*CUDA, *flags, ranks=ranks, train_output=output, **values)
            self.assert_device_did_the_work()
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
