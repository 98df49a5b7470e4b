"""`tegula train`: what it computes and writes, and what it refuses."""

import gzip
import json
import os
import pty
import re
import subprocess

import numpy as np
from harness import COMMAND, ENVIRONMENT, ROOT
from safetensors.numpy import save_file
from training import CONFIG, TrainingTest, sets

FASHION = "/usr/share/datasets/fashion-mnist"
NO_TEST_DATA = re.sub(r"test_.*\n", "", CONFIG)


def fashion(name, header):
    with gzip.open(f"{FASHION}/{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


class Results(TrainingTest):
    def test_regression_follows_numpy_through_a_schedule_clipping_and_a_short_batch(self):
        x = self.x.reshape(98, 24).astype(np.float64)
        y = x[:, 0] - x[:, 7]
        np.savetxt(self.folder / "y.csv", y)
        w, b = np.full((1, 24), 0.1), np.zeros(1)
        save_file({"1.weight": w, "1.bias": b}, self.folder / "first.safetensors")
        self.train(
            data_labels="y.csv",
            data_test_labels="y.csv",
            data_scale=0.5,
            data_shuffle=False,
            model_layers=["flatten", "linear(1)"],
            model_loss="mse",
            model_dtype="float64",
            model_init_weights="first.safetensors",
            optimizer_name="sgd",
            optimizer_lr=0.1,
            optimizer_clip_value=0.25,
            schedule_name="sequence",
            schedule_phases=["warmup(4)", "linear()"],
        )
        factors = iter([0.25, 0.5, 0.75, 1, *np.linspace(1, 0, 11)])
        self.assertEqual([line["epoch"] for line in self.metrics()], [1, 2])
        for line in self.metrics():
            squares = 0
            for first in range(0, 98, 16):
                part = x[first : first + 16] / 2
                error = part @ w[0] + b - y[first : first + 16]
                squares += error @ error
                rate = 0.1 * next(factors)
                w = w - rate * np.clip(2 * error @ part / len(part), -0.25, 0.25)
                b = b - rate * np.clip(2 * error.mean(), -0.25, 0.25)
            self.assertAlmostEqual(line["loss"], squares / 98, 12)
            self.assertAlmostEqual(line["test_loss"], np.mean((x / 2 @ w[0] + b - y) ** 2), 12)
            self.assertAlmostEqual(line["lr"], rate, 12)
            self.assertIsNone(line["test_accuracy"])
            self.assertGreater(line["seconds"], 0)
        np.testing.assert_allclose(self.weights()["1.weight"], w, atol=1e-12)
        np.testing.assert_allclose(self.infer(), x / 2 @ w.T + b, atol=1e-12)

    def test_one_hot_labels_train_as_class_numbers_do_when_the_output_ends_in_ones(self):
        self.write_data(hot=np.eye(3)[self.y])
        layers = ["conv2d(3, (4, 6))"]
        self.train(model_layers=layers, train_output="numbers")
        self.train(model_layers=layers, data_labels="hot.npy", data_test_labels="hot.npy")
        for hot, numbers in zip(self.metrics(), self.metrics("numbers"), strict=True):
            self.assertAlmostEqual(hot["loss"], numbers["loss"], 4)
            self.assertAlmostEqual(hot["test_accuracy"], numbers["test_accuracy"])

    def test_each_epoch_shows_every_sample_once_in_an_order_of_its_own(self):
        # Sample i moves weight i alone, by a step whose size tells its place in the epoch.
        self.write_config(NO_TEST_DATA)
        self.write_data(x=np.eye(40), y=np.full(40, 1e6))
        save_file({"0.weight": np.zeros((1, 40))}, self.folder / "first.safetensors")
        rates = 1 - np.arange(80) / 100
        moved = []
        for epochs in (1, 2):
            self.train(
                "--resume",
                model_layers=["linear(1, bias=False)"],
                model_loss="power_error(1)",
                model_dtype="float64",
                model_init_weights="first.safetensors",
                optimizer_name="sgd",
                optimizer_lr=1,
                schedule_name="linear",
                schedule_steps=100,
                train_batch=1,
                train_epochs=epochs,
            )
            moved.append(self.weights()["0.weight"][0] - sum(moved))
        orders = [np.argsort(-steps) for steps in moved]
        np.testing.assert_allclose(
            np.concatenate([moved[0][orders[0]], moved[1][orders[1]]]), rates
        )
        self.assertLess(np.mean(orders[0] == orders[1]), 0.2)
        self.assertLess(abs(np.corrcoef(orders[0], np.arange(40))[0, 1]), 0.5)

    def test_the_package_is_in_inference_mode_and_has_the_reported_accuracy(self):
        self.train()
        w = self.weights()
        hidden = self.x.reshape(98, 24) @ w["1.weight"].T + w["1.bias"]
        hidden = (hidden - w["2.running_mean"]) / np.sqrt(w["2.running_var"] + 1e-5)
        logits = np.maximum(hidden * w["2.weight"] + w["2.bias"], 0) @ w["5.weight"].T + w["5.bias"]
        np.testing.assert_allclose(self.infer(), logits, atol=1e-4)
        accuracy = np.mean(logits.argmax(axis=1) == self.y)
        self.assertAlmostEqual(self.metrics()[-1]["test_accuracy"], accuracy)
        self.assertEqual(
            sorted(path.name for path in (self.folder / "run").iterdir()),
            ["checkpoints", "metrics.jsonl", "model.tgpkg", "weights.safetensors"],
        )

    def test_the_datas_format_changes_no_bit_and_the_seed_does(self):
        self.train()
        self.write_data(part1=self.x[:30], part2=self.x[30:], swapped=self.x.astype(">f4"))
        self.write_data(columns=np.asfortranarray(self.x))
        np.savetxt(self.folder / "y.csv", self.y, fmt="%d", header="label", comments="")
        for number, path in enumerate(["part*.npy", "swapped.npy", "columns.npy"]):
            self.train(data_inputs=path, data_labels="y.csv", train_output=f"run{number}")
            self.assert_same_runs("run", f"run{number}")
        self.train(seed=4, train_output="other")
        self.assertNotEqual(self.metrics("other")[0]["loss"], self.metrics()[0]["loss"])

    def test_every_kind_of_layer_loss_optimiser_and_schedule_trains(self):
        self.write_data(words=np.abs(self.x[:, :, 0] * 2).astype(np.uint8), yes=self.y == 1)
        self.write_data(steps=np.repeat(self.y[:, None], 4, axis=1), soft=np.eye(3)[self.y])
        cases = [
            (
                "batch_norm; conv2d(4, (1, 3), padding=(0, 1)); gelu; max_pool2d(2, stride=1); "
                "conv2d(2, 2, groups=2); avg_pool2d(2); flatten; linear(3)",
                {"optimizer_name": "sgd", "optimizer_momentum": 0.9, "optimizer_clip_norm": 1},
            ),
            (
                "flatten; conv1d(2, 3); crelu; max_pool1d(2); avg_pool1d(2); "
                "reshape([-1]); linear(3)",
                {"optimizer_name": "adagrad", "data_labels": "soft.npy", "schedule_warmup": 3},
            ),
            (
                "transpose; lstm(4); gru(4, bidirectional=true); last_step; linear(1); sigmoid",
                {"optimizer_name": "rmsprop", "model_loss": "binary_cross_entropy"}
                | {"data_labels": "yes.npy", "data_test_labels": "yes.npy"},
            ),
            (
                "embedding(16, 4); multihead_attention(2); layer_norm; "
                "transformer_block(2, 8, activation=gelu, causal=true); rms_norm; linear(3)",
                {"optimizer_name": "adamw", "schedule_name": "cosine"}
                | {"data_inputs": "words.npy", "data_test_inputs": "words.npy"}
                | {"data_labels": "steps.npy", "data_test_labels": "steps.npy"},
            ),
            (
                "sparse_affine(16, 8); screlu; pairwise_multiply; linear(1)",
                {"optimizer_name": "ranger", "model_loss": "binary_cross_entropy_with_logits"}
                | {"data_inputs": "words.npy", "data_test_inputs": "words.npy"}
                | {"data_labels": "yes.npy", "data_test_labels": "yes.npy"}
                | {"schedule_name": "exponential", "schedule_gamma": 0.99},
            ),
            (
                "tanh; linear(5); sqrrelu; softmax; mean(1); linear(3); log_softmax",
                {"optimizer_name": "radam", "schedule_name": "step", "schedule_step_size": 20},
            ),
        ]
        for number, (layers, values) in enumerate(cases):
            with self.subTest(layers):
                output = f"run{number}"
                values |= {"model_layers": layers.split("; "), "train_batch": 49, "train_epochs": 6}
                self.train(train_output=output, train_checkpoint_every=100, **values)
                lines = self.metrics(output)
                self.assertLess(lines[-1]["loss"], lines[0]["loss"])
                self.assertTrue(0 <= lines[-1]["test_accuracy"] <= 1)

    def test_a_terminal_gets_a_bar_and_the_report_gets_the_curves(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with os.fdopen(theirs) as terminal:
            subprocess.run(
                [COMMAND, "train", "c.toml", "--report", "r.html"],
                cwd=self.folder,
                env=ENVIRONMENT | {"TERM": "xterm"},
                stdout=subprocess.DEVNULL,
                stderr=terminal,
                timeout=120,
                check=True,
            )
            self.assertRegex(os.read(ours, 4096).decode(), r"\[[#-]+\] +\d+%  epoch 1/2  step 1/7")
        data = re.search(r'id="data">(.*?)</script>', (self.folder / "r.html").read_text(), re.S)
        curves = {curve["name"]: curve["points"] for curve in json.loads(data[1])["curves"]}
        self.assertEqual(len(curves["loss of recent steps"]), 14)
        for name, key in [("loss of the epoch", "loss"), ("test accuracy", "test_accuracy")]:
            expected = [[line["epoch"], line[key]] for line in self.metrics()]
            np.testing.assert_allclose(curves[name], expected, rtol=1e-5)


class Refusals(TrainingTest):
    def test_a_wrong_config_names_its_line_and_what_was_meant(self):
        for right, wrong, said in [
            ("epochs", "epocs", r"c.toml:21: train.epocs: .*did you mean 'epochs'"),
            ("seed", "sead", r"c.toml:1: sead: .*did you mean 'seed'"),
            ("[optimizer]", "[optimiser]", r"c.toml:17: .*did you mean 'optimizer'"),
            ("name =", "nme =", r"c.toml:18: .*did you mean 'name'"),
            ("lr =", "learning_rate =", r"c.toml:19: .*\blr\b"),
            ("lr = 1e-2", "batch = 3", r"c.toml:19: .*did you mean 'train.batch'"),
            ("lr = 1e-2", "lr = -1", r"c.toml:19: optimizer.lr: expected .*, not -1"),
            ("lr = 1e-2", "lr = ", r"c.toml:19:"),
            ('"adam"', '"adm"', r"c.toml:18: .*did you mean 'adam'"),
            ("batch = 16", 'batch = "16"', r"c.toml:22: train.batch: expected a whole number"),
            ("batch = 16", "", r"c.toml:20: \[train\]: batch is missing"),
            ("linear(12)", "liner(12)", r"c.toml:10: .*did you mean 'linear'"),
            ("linear(12)", "linear(12, bais=false)", r"c.toml:10: .*did you mean 'bias'"),
            ("linear(12)", "linear(12", r"c.toml:10: "),
            ("linear(12)", "linear(24, 12)", r"c.toml:10: .*bias: expected true or false"),
            ("linear(12)", "conv2d(4, 3)", r"c.toml:10: .*the shape \(24,?\)"),
            ("linear(12)", "linear(99999999999999)", r"c.toml:10: .*cannot train in"),
            ("flatten()", "max_pool2d(9)", r"c.toml:9: "),
            ("dropout(0.2)", "dropout(2)", r"c.toml:13: .*from 0 to 1"),
            ("cross_entropy", "crossentropy", r"c.toml:16: .*did you mean 'cross_entropy'"),
            ("cross_entropy", "mse", r"c.toml:4: data.labels: .*does not suit"),
            ('inputs = "x', 'inputs = "z', r"c.toml:3: data.inputs: z.npy: no such file"),
        ]:
            with self.subTest(wrong):
                self.write_config(CONFIG.replace(right, wrong, 1))
                self.assertRegex(self.train(status=2).err, said)
        self.write_config(CONFIG)
        self.assertRegex(self.train(status=2, train_bach=1).err, "--set train.bach: .*'batch'")
        self.assertFalse((self.folder / "run").exists())

    def test_a_label_out_of_range_is_named_before_any_step(self):
        for key, label in [("data_labels", 3), ("data_labels", 0.5), ("data_test_labels", -1)]:
            self.write_data(bad=np.where(np.arange(98) == 71, label, self.y))
            said = self.train(status=2, **{key: "bad.npy"}).err
            self.assertRegex(said, f"bad.npy: sample 71 has {label}, .* from 0 to 2")
            self.assertEqual(self.checkpoints(), [])


class ShippedConfigs(TrainingTest):
    def test_the_perceptron_learns_and_its_package_reads_the_test_images(self):
        self.tegula("train", ROOT / "configs/train/fashion-mlp.toml", *sets(train_epochs=1))
        guesses = self.infer(f"{FASHION}/t10k-images-idx3-ubyte.gz").argmax(axis=1)
        accuracy = np.mean(guesses == fashion("t10k-labels-idx1", 8))
        self.assertGreater(accuracy, 0.8)
        self.assertAlmostEqual(self.metrics()[0]["test_accuracy"], accuracy, delta=0.001)

    def test_the_convolutional_network_learns(self):
        images = fashion("t10k-images-idx3", 16).reshape(-1, 28, 28)
        labels = fashion("t10k-labels-idx1", 8)
        self.write_data(x=images[:2560], y=labels[:2560], tx=images[-500:], ty=labels[-500:])
        self.write_config((ROOT / "configs/train/fashion-cnn.toml").read_text())
        self.train(
            data_inputs="x.npy",
            data_labels="y.npy",
            data_test_inputs="tx.npy",
            data_test_labels="ty.npy",
            train_epochs=1,
            train_batch=64,
            train_output="run",
        )
        self.assertGreater(self.metrics()[0]["test_accuracy"], 0.6)
