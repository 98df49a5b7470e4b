"""tegula compile, infer and inspect, against NumPy."""

import gzip
import json
import shutil
import struct
import textwrap
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from harness import ROOT, CommandTest
from safetensors.numpy import load_file, save_file

FIXTURE = Path(__file__).parent / "fixtures/version1.tgpkg"
MODEL = """
x = feed("x", [-1, 4], dtype="float32")
for i in range(param("layers", 2)):
    x = tanh(x @ load(f"{param('folder')}/w.safetensors", name=f"w{i}"))
target("scores/é", x + load("bias.npy"))
target("best", argmax(x, axis=1))
"""


class ExecutableTest(CommandTest):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        self.weights = {f"w{i}": random.normal(size=(4, 4)).astype("f4") for i in range(2)}
        self.bias = random.normal(size=4).astype("f4")
        self.x = random.normal(size=(11, 4)).astype("f4")
        (self.folder / "it's").mkdir()
        save_file(self.weights, self.folder / "it's/w.safetensors")
        np.save(self.folder / "bias.npy", self.bias)
        np.save(self.folder / "x.npy", self.x)
        self.write("model.tg", MODEL)

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def compile(self, output="m.tgpkg", *more, **expectations):
        words = ["compile", "model.tg", "-o", output, "--set", "folder=it's", *more]
        return self.tegula(*words, **expectations)

    def infer(self, model, *more, given="x=x.npy", **expectations):
        inputs = ["--input", given] if given else []
        return self.tegula("infer", model, *inputs, "--output-dir", "out/a", *more, **expectations)

    def output(self, name="scores__"):
        return np.load(self.folder / f"out/a/{name}.npy")

    def assert_model_ran(self):
        hidden = np.tanh(np.tanh(self.x @ self.weights["w0"]) @ self.weights["w1"])
        np.testing.assert_allclose(self.output(), hidden + self.bias, atol=1e-5, strict=True)
        np.testing.assert_array_equal(self.output("best"), hidden.argmax(axis=1))
        shutil.rmtree(self.folder / "out")


class Compile(ExecutableTest):
    def test_packages_and_dumps_need_none_of_the_files_they_were_made_from(self):
        self.infer("model.tg", "--set", "folder=it's")
        expected = self.output().tobytes()
        self.assert_model_ran()
        self.compile(ranks=2)
        shutil.rmtree(self.folder / "it's")
        (self.folder / "bias.npy").unlink()
        self.tegula("compile", "m.tgpkg", "-o", "dump.tg")
        self.tegula("compile", "dump.tg", "-o", "again.tgpkg")
        for model in ["m.tgpkg", "dump.tg", "again.tgpkg"]:
            self.infer(model)
            self.assertEqual(self.output().tobytes(), expected)
            self.assert_model_ran()

    def test_a_package_gives_the_same_bits_on_any_number_of_ranks(self):
        self.compile()
        seen = set()
        for ranks in [1, 2, 3, 4]:
            self.infer("m.tgpkg", "--tile", 2, "--batch", 4, ranks=ranks)
            seen.add(self.output().tobytes())
            self.assert_model_ran()
        self.assertEqual(len(seen), 1)

    def test_unseeded_calls_keep_the_numbers_that_run_gives_them(self):
        start = "w = variable('w', normal([100]))\ny = uniform([100]) - normal([100])\n"
        loop = "for last_seed in range(3):\n    y = y * uniform([100], None) + normal([100])\n"
        for text in [start, start + loop]:
            self.job(text + "save('y.npy', y + w)")
            self.write("random.tg", text + "target('y', y + w)")
            self.tegula("compile", "random.tg", "-o", "dump.tg")
            for model in ["random.tg", "dump.tg"]:
                self.infer(model, given=None)
                self.assertEqual(
                    self.output("y").tobytes(), np.load(self.folder / "y.npy").tobytes()
                )
            self.assertEqual(
                self.tegula("run", "dump.tg").stdout, self.tegula("run", "random.tg").stdout
            )

    def test_run_says_how_to_give_a_feed(self):
        result = self.tegula("run", "model.tg", "--set", "folder=.", status=2)
        self.assertIn("tegula infer JOB --input x=FILE", result.stderr)

    def test_constants_larger_than_a_piece_are_written_in_order(self):
        self.write("big.tg", "target('y', variable('v', reshape(arange(5000000), [2, -1]))[1, -1])")
        self.tegula("compile", "big.tg", "-o", "m.tgpkg")
        stored = load_file(self.folder / "m.tgpkg/constants.safetensors")["variable:v"]
        np.testing.assert_array_equal(stored, np.arange(5000000).reshape(2, -1))

    def test_only_a_package_is_replaced(self):
        self.compile()
        self.compile("m.tgpkg", "--specialize", "--shape", "x=8,4")
        self.assertIn("[float32 (8, 4)]", self.tegula("inspect", "m.tgpkg").stdout)
        self.write("m.tgpkg/notes.txt", "mine")
        for output in ["m.tgpkg", "it's", "x.npy", "model.tg", "absent/m.tgpkg"]:
            self.assertIn(output, self.compile(output, status=2).stderr)
        self.assertEqual((self.folder / "m.tgpkg/notes.txt").read_text(), "mine")
        self.assertEqual((self.folder / "model.tg").read_text(encoding="utf-8"), MODEL)
        self.assertEqual(list(self.folder.glob(".*")), [])


class Packages(ExecutableTest):
    def fresh_copy(self):
        package = self.folder / "m.tgpkg"
        shutil.rmtree(package, ignore_errors=True)
        return Path(shutil.copytree(FIXTURE, package))

    def assert_refused(self, *words):
        message = self.infer("m.tgpkg", status=2).stderr
        for word in ["m.tgpkg", *words]:
            self.assertIn(word, message)
        self.assertFalse((self.folder / "out").exists())

    def test_version_1_still_loads(self):
        self.infer(FIXTURE)
        expected = self.x @ np.arange(8, dtype="f4").reshape(4, 2) + np.float32(5)
        np.testing.assert_allclose(self.output("y"), expected, atol=1e-5, strict=True)

    def test_damage_to_any_file_is_refused_by_name(self):
        for name in ["manifest.json", "job.tg", "constants.safetensors"]:
            whole = (FIXTURE / name).read_bytes()
            places = range(0, len(whole), len(whole) // 8)
            flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in places]
            for damaged in [b"", whole[:-2], whole + b"0", b"[" * 100000, *flipped]:
                (self.fresh_copy() / name).write_bytes(damaged)
                self.assert_refused("damaged", name)
            (self.fresh_copy() / name).unlink()
            self.assert_refused(name, "missing")
            (self.folder / "m.tgpkg" / name).symlink_to(FIXTURE / name)
            self.assert_refused(name, "symbolic link")

    def test_a_change_to_any_field_of_the_manifest_is_refused(self):
        manifest = json.loads((FIXTURE / "manifest.json").read_text())
        for key in manifest:
            for changed in [{**manifest, key: []}, {k: v for k, v in manifest.items() if k != key}]:
                (self.fresh_copy() / "manifest.json").write_text(json.dumps(changed))
                self.assert_refused("damaged")
        (self.fresh_copy() / "manifest.json").write_text(json.dumps({**manifest, "version": 2}))
        self.assert_refused("version 2", "newer")
        (self.fresh_copy() / "manifest.json").write_text(json.dumps(manifest, indent=4))
        self.infer("m.tgpkg")


class Infer(ExecutableTest):
    def test_batches_of_any_length_keep_their_order(self):
        self.compile()
        for batch in [1, 4, 11, 50]:
            self.infer("m.tgpkg", "--batch", batch)
            self.assert_model_ran()
        self.x = self.x[:0]
        np.save(self.folder / "x.npy", self.x)
        self.infer("m.tgpkg", "--batch", 4)
        self.assert_model_ran()

    def test_inputs_come_from_any_format_and_lose_digits_only_on_request(self):
        self.compile()
        np.savetxt(self.folder / "x.csv", self.x, delimiter=",", header="a,b,c,d", comments="")
        np.savez(self.folder / "x.npz", other=self.bias, x=self.x)
        np.save(self.folder / "part1.npy", self.x[:3])
        np.save(self.folder / "part2.npy", self.x[3:])
        for name in ["x.csv", "x.npz", "part*.npy"]:
            self.infer("m.tgpkg", given=f"x={name}")
            self.assert_model_ran()
        np.save(self.folder / "x.npy", self.x.astype("f8"))
        self.assertIn("--cast", self.infer("m.tgpkg", status=2).stderr)
        self.infer("m.tgpkg", "--cast")
        self.assert_model_ran()

    def test_mistakes_are_refused_before_anything_is_written(self):
        self.compile()
        feed = "x = feed('x', [-1, 4], 'float32')\n"
        self.write("clash.tg", feed + "target('a/b', x)\ntarget('a b', x)")
        self.write("total.tg", feed + "target('total', sum(x, axis=0))")
        self.write("gram.tg", feed + "target('gram', x @ x.T)")
        for model, given, more, cause in [
            ("m.tgpkg", None, [], "--input x=FILE is missing"),
            ("m.tgpkg", "y=x.npy", [], "no feed 'y'"),
            ("m.tgpkg", "x.npy", [], "NAME=FILE"),
            ("m.tgpkg", "x=bias.npy", [], "takes float32 (-1, 4), not float32 (4,)"),
            ("m.tgpkg", "x=x.npy", ["--batch", 0], "--batch"),
            ("m.tgpkg", "x=x.npy", ["--set", "layers=1"], "params were fixed"),
            ("m.tgpkg", "x=x.npy", ["--bacth", 2], "did you mean '--batch'"),
            ("absent.tgpkg", "x=x.npy", [], "no such file"),
            ("clash.tg", "x=x.npy", [], "'a/b' and 'a b'"),
            ("total.tg", "x=x.npy", ["--batch", 4], "'total'"),
            ("gram.tg", "x=x.npy", ["--batch", 4], "'gram'"),
        ]:
            self.assertIn(cause, self.infer(model, *more, given=given, status=2).stderr)
            self.assertFalse((self.folder / "out").exists())

    def test_inputs_without_free_rows_go_whole_to_every_batch(self):
        self.write("add.tg", "target('y', feed('x', [-1, 4]) + feed('b', [4]))")
        self.tegula(
            "infer",
            "add.tg",
            "--input",
            "x=x.npy",
            "b=bias.npy",
            "--output-dir",
            "out/a",
            "--batch",
            4,
        )
        np.testing.assert_array_equal(self.output("y"), self.x.astype("f8") + self.bias)

    def test_a_batch_that_fails_leaves_no_output(self):
        self.write("pick.tg", "target('y', take(arange(5), feed('x', [-1], 'int64')))")
        self.write("i.csv", "0\n1\n2\n3\n4\n5\n")
        result = self.infer("pick.tg", "--batch", 2, given="x=i.csv", status=2)
        self.assertIn("pick.tg:1:", result.stderr)
        self.assertEqual(list((self.folder / "out/a").iterdir()), [])


class Inspect(ExecutableTest):
    def assert_shown(self, words, *parts, **expectations):
        text = self.tegula("inspect", *words, **expectations).stdout
        for part in parts:
            self.assertEqual(text.count(part), 1, text)

    def test_jobs_and_packages_show_what_they_take_and_give(self):
        self.compile()
        ports = ["x: float32 (-1, 4)", "scores/é: float32 (-1, 4)", "best: int64 (-1,)"]
        self.assert_shown(["m.tgpkg"], "version 1", *ports, ranks=2)
        self.assert_shown(["model.tg", "--set", "folder=it's"], *ports)
        self.assert_shown(["model.tg"], "layers = 2", 'loads "bias.npy"', "--set")
        self.assert_shown(["m.tgpkg", "--dump"], "for i in range(2):")

    def test_checkpoints_show_their_values(self):
        folder = ROOT / "tests/checkpoint/version1/ck"
        for path in [folder, folder / "checkpoint-000007"]:
            self.assert_shown([path], "checkpoint-000007")

    def test_data_files_show_their_arrays(self):
        np.savez_compressed(self.folder / "a.npz", one=self.x, two=np.arange(3))
        (self.folder / "a.gz").write_bytes(
            gzip.compress(struct.pack(">4BI", 0, 0, 8, 1, 2) + b"ab")
        )
        scipy.io.mmwrite(self.folder / "a.mtx", scipy.sparse.eye(3, 5))
        self.write("a.csv", "width;height\n1,5;2\n3;4\n5;6\n")
        self.assert_shown(["x.npy"], "NumPy array", "float32 (11, 4), 176 bytes")
        self.assert_shown(["a.npz"], "one: float32 (11, 4)", "two: int64 (3,)")
        self.assert_shown(["it's/w.safetensors"], "w0: float32 (4, 4)", "w1: float32 (4, 4)")
        self.assert_shown(["a.gz"], "IDX", "gzipped", "uint8 (2,)")
        self.assert_shown(["a.mtx"], "3 entries", "float64 (3, 5)")
        self.assert_shown(["a.csv"], "';'", "float64 (3, 2)", "width, height")
        for name in ["x.npy", "a.npz", "it's/w.safetensors"]:
            (self.folder / name).write_bytes((self.folder / name).read_bytes()[:-9])
            self.assertIn(name, self.tegula("inspect", name, status=2).stderr)
