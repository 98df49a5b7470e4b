"""Jobs that are tuned for inference, and tegula infer --batch, against NumPy."""

import json
import textwrap

import numpy as np
from harness import CommandTest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

ENCODER = """
    tune_for_inference()
    ids = feed("ids", [-1, -1], "int64")
    seen = feed("seen", [-1, -1], "bool")
    x = take(load("w.safetensors", name="table"), ids, axis=0)
    heads = permute_dims(reshape(x, [x.shape[0], x.shape[1], 3, 8]), [0, 2, 1, 3])
    mixed = scaled_dot_product_attention(heads, heads, heads, attn_mask=seen[:, None, None, :])
    x = layer_norm(x + reshape(permute_dims(mixed, [0, 2, 1, 3]), x.shape), 24)
    hidden = gelu(x @ load("w.safetensors", name="up").T + load("w.safetensors", name="bias"))
    x = x + hidden @ load("w.safetensors", name="down")
    target("tokens", x)
    target("first", x[:, 0])
"""


class InferTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def prepare(self, job, weights=None, **inputs):
        (self.folder / "job.tg").write_text(textwrap.dedent(job), encoding="utf-8")
        save_file(weights or {}, self.folder / "w.safetensors")
        self.inputs = [f"{name}={name}.npy" for name in inputs]
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", value)

    def infer(self, *more, model="job.tg", **expectations):
        words = ["--input", *self.inputs, "--output-dir", "out", "--stats", "stats.json"]
        return self.tegula("infer", model, *words, "--threads", 1, *more, **expectations)

    def output(self, name="y"):
        return np.load(self.folder / f"out/{name}.npy")

    def per_rank(self, figure):
        stats = json.loads((self.folder / "stats.json").read_text())
        return np.array([rank[figure] for rank in stats["per_rank"]])

    def assert_near(self, actual, expected, tolerance=1e-5):
        self.assertEqual(actual.shape, expected.shape)
        self.assertLessEqual(np.abs(actual - expected).max(), tolerance * np.abs(expected).max())


class TunedJobs(InferTest):
    def prepare_encoder(self, samples):
        weights = {"table": self.floats(50, 24), "up": self.floats(70, 24), "bias": self.floats(70)}
        weights["down"] = self.floats(70, 24)
        ids = self.random.integers(0, 50, (samples, 130))
        seen = np.arange(130) < self.random.integers(1, 131, (samples, 1))
        self.prepare(ENCODER, weights, ids=ids, seen=seen)
        x = weights["table"][ids].astype("f8")
        heads = x.reshape(samples, 130, 3, 8).transpose(0, 2, 1, 3)
        scores = np.where(seen[:, None, None], heads @ heads.mT / np.sqrt(8), -np.inf)
        x = x + (softmax(scores, -1) @ heads).transpose(0, 2, 1, 3).reshape(x.shape)
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        hidden = x @ weights["up"].T + weights["bias"]
        return x + hidden * (1 + erf(hidden / np.sqrt(2))) / 2 @ weights["down"]

    def test_an_encoder_has_one_set_of_bits_whatever_the_ranks_budget_batch_or_package(self):
        expected = self.prepare_encoder(7)
        self.infer()
        bits = self.output("tokens")
        self.assert_near(bits, expected)
        for level in [0, 2]:
            self.tegula("compile", "job.tg", "-o", f"{level}.tgpkg", "--optimization", level)
        for model, ranks, more in [
            ("job.tg", 3, ["--batch", 2]),
            ("0.tgpkg", None, ["--batch", 5]),
            ("2.tgpkg", 2, ["--memory", "16MiB"]),
        ]:
            self.infer(*more, model=model, ranks=ranks)
            np.testing.assert_array_equal(self.output("tokens"), bits)
            np.testing.assert_array_equal(self.output("first"), bits[:, 0])

    def test_a_shard_stays_on_its_rank_through_all_layers(self):
        expected = self.prepare_encoder(64)
        job = ENCODER.replace('target("tokens", x)', "")
        (self.folder / "job.tg").write_text(textwrap.dedent(job), encoding="utf-8")
        self.infer(ranks=2)
        self.assert_near(self.output("first"), expected[:, 0])
        # The weights and inputs are less than a quarter of one layer's values.
        self.assertLess(self.per_rank("bytes_received").sum(), expected.size)
        self.assertGreaterEqual(self.per_rank("tasks").min(), 32)

    def test_packed_products_take_any_shape_cut_and_narrow_type(self):
        shapes = [
            (1, 1, 1),
            (5, 3, 17),
            (7, 390, 33),
            (151, 9, 48),
            (2, 1100, 2100),
            (700, 2, 9000),
        ]
        weights, inputs, lines = {}, {}, ["tune_for_inference()"]
        for i, (rows, terms, columns) in enumerate(shapes):
            weights[f"w{i}"], inputs[f"x{i}"] = (
                self.floats(terms, columns),
                self.floats(rows, terms),
            )
            lines += [
                f"x = feed('x{i}', {[rows, terms]}, 'float32')",
                f"w = load('w.safetensors', name='w{i}')",
                f"target('y{i}', relu(x @ w + w[0]))",
                f"target('t{i}', astype(x, 'float16') @ keep(astype(w.T, 'float16')).T)",
            ]
        self.prepare("\n".join(lines), weights, **inputs)
        for more in [[], ["--tile", 400]]:
            self.infer(*more)
            for i in range(len(shapes)):
                x, w = inputs[f"x{i}"].astype("f8"), weights[f"w{i}"]
                self.assert_near(self.output(f"y{i}"), np.maximum(x @ w + w[0], 0))
                self.assert_near(self.output(f"t{i}"), x @ w, 3e-3)

    def test_weights_larger_than_the_budget_give_the_same_bits(self):
        job = """
            tune_for_inference()
            x = feed("x", [-1, 512], "float32")
            for i in range(24):
                x = tanh(x @ load("w.safetensors", name=f"w{i}") / 20)
            target("y", x)
        """
        self.prepare(
            job, {f"w{i}": self.floats(512, 512) for i in range(24)}, x=self.floats(128, 512)
        )
        self.infer()
        bits = self.output()
        self.assertTrue(np.isfinite(bits).all())
        self.infer("--memory", "16MiB", ranks=2)
        np.testing.assert_array_equal(self.output(), bits)
        self.assertLessEqual(self.per_rank("peak_bytes").max(), 16 << 20)
        self.assertLess(self.per_rank("bytes_received").max(), 26 << 20)

    def test_a_table_that_has_no_room_on_every_rank_stays_where_it_is(self):
        job = """
            tune_for_inference()
            rows = embedding(feed("ids", [-1, 128], "int64"), load("w.safetensors", name="table"))
            target("y", sum(rows, axis=2))
        """
        table, ids = self.floats(100_000, 64), self.random.integers(0, 100_000, (16, 128))
        self.prepare(job, {"table": table}, ids=ids)
        self.infer("--batch", 8, "--memory", "32MiB", ranks=2)
        self.assert_near(self.output(), table[ids].sum(2))
        self.assertLess(self.per_rank("bytes_received").sum(), table.nbytes / 2)


class Batches(InferTest):
    def test_an_input_of_several_budgets_streams_and_the_weights_travel_once(self):
        job = """
            tune_for_inference()
            x = feed("x", [-1, 1024], "float32")
            target("y", x @ (load("w.safetensors", name="w") * 2))
        """
        x, w = self.floats(24_100, 1024), self.floats(1024, 256)
        self.prepare(job, {"w": w}, x=x)
        self.infer("--batch", 512, "--memory", "24MiB", "--spill-dir", "none", ranks=2)
        self.assert_near(self.output(), x @ w * 2)
        self.assertLessEqual(self.per_rank("peak_bytes").max(), 24 << 20)
        self.assertLess(self.per_rank("bytes_received").sum(), 1.9 * w.nbytes)

    def test_batches_of_one_row_go_to_the_ranks_in_turn(self):
        x, w = self.floats(60, 512), self.floats(512, 512)
        job = """
            x = feed("x", [-1, 512], "float32")
            w = variable("w", load("w.safetensors", name="w"))
            for i in range(8):
                x = tanh(x @ w / 30)
            target("y", x)
        """
        self.prepare(job, {"w": w}, x=x)
        self.infer("--batch", 1, ranks=3)
        for _ in range(8):
            x = np.tanh(x.astype("f8") @ w / 30)
        self.assert_near(self.output(), x)
        self.assertGreaterEqual(self.per_rank("tasks").min(), 20)
        self.assertLess(self.per_rank("bytes_received").max(), 1.5 * w.nbytes)

    def test_what_depends_on_constants_alone_is_computed_once_for_all_batch_lengths(self):
        x, w = self.floats(41, 8), self.floats(8, 8)
        tasks = []
        for steps in [0, 100]:
            job = f"""
                w = load("w.safetensors", name="w")
                for i in range({steps}):
                    w = cumulative_sum(w, axis=0) / 8 + 1
                target("y", feed("x", [-1, 8], "float32") @ w)
            """
            self.prepare(job, {"w": w}, x=x)
            self.infer("--batch", 2)
            tasks.append(self.per_rank("tasks")[0])
        for _ in range(100):
            w = w.cumsum(0, "f8") / 8 + 1
        self.assert_near(self.output(), x @ w)
        self.assertTrue(200 <= tasks[1] - tasks[0] < 400, tasks)

    def test_a_fixed_batch_axis_is_filled_up_only_in_a_tuned_job(self):
        job = "target('y', feed('x', [4, 3], 'float32') * feed('scale', [4, 3], 'float32')[0])"
        x, scale = self.floats(10, 3), self.floats(4, 3)
        self.prepare(job, x=x, scale=scale)
        self.assertIn("does not divide 10", self.infer("--batch", 4, status=2).stderr)
        self.prepare(f"tune_for_inference()\n{job}", x=x, scale=scale)
        self.assertIn("just 4 rows at a time", self.infer("--batch", 3, status=2).stderr)
        for batch in [4, 64]:
            self.infer("--batch", batch)
            np.testing.assert_array_equal(self.output(), x * scale[0])

    def test_an_input_of_one_row_goes_to_every_batch_and_other_lengths_must_agree(self):
        job = "target('y', feed('x', [-1, -1], 'float32') + feed('b', [-1, -1], 'float32'))"
        x = self.floats(7, 5)
        self.prepare(job, x=x, b=x[:1])
        self.infer("--batch", 3)
        np.testing.assert_array_equal(self.output(), x + x[:1])
        self.prepare(job, x=x, b=x[:6])
        self.assertIn("'x' has 7 rows, but 'b' has 6", self.infer("--batch", 3, status=2).stderr)

    def test_a_target_whose_first_axis_is_as_long_as_a_batch_by_chance_is_refused(self):
        self.prepare("target('y', feed('x', [-1, -1], 'float32').T)", x=self.floats(8, 4))
        self.assertIn("not a row for each", self.infer("--batch", 4, status=2).stderr)

    def test_a_failure_among_the_constants_names_its_line(self):
        job = "x = feed('x', [-1], 'float32')\ntarget('y', x * take(arange(3), array([5])))"
        self.prepare(job, x=self.floats(6))
        for more in [[], ["--batch", 2]]:
            self.assertIn("job.tg:2:", self.infer(*more, status=2).stderr)
            self.assertEqual(list((self.folder / "out").iterdir()), [])
