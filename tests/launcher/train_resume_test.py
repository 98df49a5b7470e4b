"""`tegula train` on several ranks, within a budget, and through signals, kills and NaNs."""

import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
from background import wait_until
from safetensors.numpy import load_file
from training import CONFIG, TrainingTest, sets


class Ranks(TrainingTest):
    def test_the_weights_have_the_same_bits_on_one_to_four_ranks(self):
        self.train()
        for ranks in (1, 2, 3, 4):
            run = self.train("--threads", 1, ranks=ranks, train_output=f"run{ranks}")
            self.assertEqual(len(run.out.splitlines()), 2)
            self.assert_same_runs("run", f"run{ranks}")

    def test_data_larger_than_the_budget_is_neither_held_nor_sent(self):
        generator = np.random.default_rng(2)
        x, y = generator.random((4000, 4096), np.float32), generator.integers(3, size=4000)
        self.write_data(x=x, y=y)
        self.write_config(CONFIG.replace("test_", "# "))
        values = {"model_layers": ["linear(3)"], "train_batch": 200, "train_epochs": 1}
        self.train(**values)
        tight = ["--memory", "24MiB", "--spill-dir", "none", "--stats", "s.json", "--threads", 1]
        self.train(*tight, ranks=2, train_output="tight", **values)
        self.assert_same_runs("run", "tight")
        for rank in json.loads((self.folder / "s.json").read_text())["per_rank"]:
            self.assertLess(rank["peak_bytes"], x.nbytes / 4)
            self.assertLess(rank["bytes_received"], x.nbytes / 8)
        self.write_data(x1=x[:1500], x2=x[1500:])
        self.train(*tight, ranks=2, train_output="joined", data_inputs="x[12].npy", **values)
        self.assert_same_runs("run", "joined")


class Resuming(TrainingTest):
    def start_training(self, ranks, **values):
        """Returns once the run has written a checkpoint of its own."""
        before = self.checkpoints()[-1:]
        run = self.start(
            "train", "c.toml", "--resume", "--threads", 1, *sets(**values), ranks=ranks
        )
        wait_until(
            lambda: self.checkpoints()[-1:] != before or run.process.poll() is not None,
            "a checkpoint",
        )
        return run

    def finish_and_compare(self, **values):
        """The broken runs aimed at a far end, so that none could finish before it was stopped."""
        epochs = len(self.metrics()) + 2
        self.train("--resume", ranks=2, train_epochs=epochs, **values)
        self.train(train_output="whole", train_epochs=epochs, **values)
        self.assert_same_runs("run", "whole")

    def test_a_run_killed_at_random_moments_ends_with_the_bits_of_an_unbroken_one(self):
        values = {"train_checkpoint_every": 5, "schedule_name": "cosine", "schedule_steps": 100}
        for ranks in (3, None, 4, 2):
            run = self.start_training(ranks, train_epochs=10**6, **values)
            time.sleep(random.uniform(0, 0.05))
            os.kill(random.choice(run.ranks() or [run.process.pid]), signal.SIGKILL)
            run.wait_for_ranks()
        self.finish_and_compare(**values)
        self.assertEqual(self.temporaries(), [])

    def test_a_signal_saves_a_checkpoint_and_exits_75(self):
        for ranks, number in [(2, signal.SIGUSR1), (None, signal.SIGTERM), (None, signal.SIGINT)]:
            run = self.start_training(ranks, train_epochs=10**6)
            os.kill(run.processes()[-1], number)
            self.assertEqual(run.wait(), 75, run.err)
            self.assertIn(
                f"--resume goes on from run/checkpoints/{self.checkpoints()[-1].name}", run.err
            )
        self.finish_and_compare()

    def test_metrics_are_trimmed_to_the_checkpoint_that_is_used(self):
        values = {"train_checkpoint_every": 4, "train_keep_checkpoints": 3, "train_epochs": 3}
        self.train(**values)
        shutil.copytree(self.folder / "run", self.folder / "whole")
        _, *newer = self.checkpoints()
        for checkpoint in newer:
            (checkpoint / "values.safetensors").write_bytes(b"")
        run = self.train("--resume", **values)
        self.assertIn("is damaged", run.err)
        self.assertEqual([line[:9] for line in run.out.splitlines()], ["epoch 3/3"])
        self.assert_same_runs("run", "whole")

    def test_any_change_but_the_epochs_is_refused_by_name(self):
        self.train()
        metrics = self.metrics()
        self.assertIn("--resume", self.train(status=2).err)
        for words, name in [
            (sets(seed=4), "seed was '3' and is now '4'"),
            (sets(train_batch=8), "train.batch"),
            (sets(optimizer_lr=0.5), "optimizer.lr"),
            (sets(schedule_warmup=5), "schedule.warmup"),
            (sets(train_epochs=1), "train.epochs"),
            (["--tile", 4], "--tile"),
        ]:
            self.assertIn(name, self.train("--resume", *words, status=2).err)
        self.write_config(CONFIG.replace("0.2", "0.3"))
        self.assertIn("model.layers[4]", self.train("--resume", status=2).err)
        self.write_config(CONFIG.replace("(12)", "( out_features=12, bias=true )"))
        self.train("--resume", optimizer_lr=0.01, data_scale=1)
        self.write_data(y=self.y[::-1])
        self.assertIn("y.npy has changed", self.train("--resume", status=2).err)
        self.assertEqual(self.metrics(), metrics)

    def test_a_pattern_that_matches_another_file_is_refused(self):
        self.write_data(xs1=self.x, ys1=self.y)
        patterns = {"data_inputs": "xs*.npy", "data_labels": "ys*.npy"}
        self.train(**patterns)
        self.write_data(xs2=self.x, ys2=self.y)
        run = self.train("--resume", status=2, train_epochs=9, **patterns)
        self.assertIn("had 98 samples, and now has 196", run.err)

    def test_first_weights_that_the_run_would_replace_are_refused(self):
        self.train()
        shutil.rmtree(self.folder / "run/checkpoints")
        run = self.train(status=2, model_init_weights="run/weights.safetensors")
        self.assertIn("would replace this file", run.err)

    def test_a_nan_loss_stops_the_run_and_the_last_good_checkpoint_stays(self):
        self.x[70, 0, 0] = np.nan
        self.write_data(x=self.x)
        values = {"data_shuffle": False, "train_checkpoint_every": 2, "train_keep_checkpoints": 1}
        said = self.train(ranks=2, status=1, **values).err
        (checkpoint,) = self.checkpoints()
        self.assertRegex(said, f"NaN at step 5.*{checkpoint.name}")
        stored = load_file(checkpoint / "values.safetensors")
        self.assertEqual(stored["2.num_batches_tracked"], 4)
        self.assertTrue(all(np.isfinite(array).all() for array in stored.values()))
        self.assertFalse((self.folder / "run/weights.safetensors").exists())

    def test_weights_that_overflow_are_never_saved(self):
        said = self.train(status=1, optimizer_lr=1e300, train_checkpoint_every=1).err
        self.assertIn("the weights are NaN or infinite after step 1", said)
        self.assertEqual(self.checkpoints(), [])

    def test_a_checkpoint_of_version_1_resumes(self):
        """It was saved in the middle of the second epoch, by the run that gave the weights."""
        shutil.copytree(
            Path(__file__).parent / "training-version1", self.folder, dirs_exist_ok=True
        )
        run = self.train("--resume")
        self.assertEqual([line[:9] for line in run.out.splitlines()], ["epoch 2/2"])
        self.assertEqual(len(self.metrics()), 2)
        weights = self.weights()
        for name, expected in load_file(self.folder / "expected.safetensors").items():
            np.testing.assert_allclose(weights[name], expected, atol=1e-9, equal_nan=False)
