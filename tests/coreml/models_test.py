"""Packages that coremltools made from PyTorch models, against PyTorch's results."""

import re
import shutil

import numpy as np
from running import FIXTURES, PackageTest
from safetensors.numpy import load_file

# Their weights are rounded to 11 bits.
HALF = {"classifier", "bert_fixed", "bert_flexible_half"}


def package(name):
    return FIXTURES / f"{name}.mlpackage"


def runs_of(name):
    """Pairs of inputs and PyTorch's outputs."""
    runs = {}
    for key, value in load_file(FIXTURES / f"{name}.safetensors").items():
        run, side, port = key.split(".")
        if side != "slope":
            runs.setdefault(run, ({}, {}))[side == "out"][port] = value
    return [runs[run] for run in sorted(runs)]


class Models(PackageTest):
    def check(self, name, *options, model=None, ranks=None):
        for inputs, expected in runs_of(name):
            results = self.outputs(model or package(name), inputs, *options, ranks=ranks)
            self.assert_close(results, expected, 3e-3 if name in HALF else 1e-5)
        return results

    def test_convolutional_networks_match_pytorch(self):
        for name in ("resnet", "unet"):
            with self.subTest(name):
                self.check(name)

    def test_transformers_match_pytorch(self):
        for name in ("vit", "bert_flexible", "attention"):
            with self.subTest(name):
                self.check(name)

    def test_float16_programs_compute_in_float32_and_keep_their_masks_finite(self):
        for name in ("bert_fixed", "bert_flexible_half"):
            with self.subTest(name):
                self.assertEqual(self.check(name)["hidden"].dtype, np.float32)

    def test_a_classifier_takes_pixels_and_gives_the_best_class_and_probabilities(self):
        self.assertEqual(self.check("classifier")["classLabel"].dtype, np.int64)

    def test_compressed_weights_match_those_that_coremltools_unpacks(self):
        for name in ("compressed16", "compressed18"):
            with self.subTest(name):
                self.check(name)

    def test_assorted_ops_match_pytorch(self):
        self.check("assorted")

    def test_small_tiles_and_ops_as_written_give_the_same_results(self):
        for name in ("resnet", "bert_flexible_half", "compressed18"):
            with self.subTest(name):
                self.check(name, "--tile", "3")
                self.tegula("compile", package(name), "-o", f"{name}.tg", "--optimization", "0")
                self.check(name, model=f"{name}.tg")

    def test_three_ranks_give_the_bits_of_one(self):
        for name in ("resnet", "bert_flexible_half"):
            with self.subTest(name):
                inputs, _ = runs_of(name)[-1]
                alone = self.outputs(package(name), inputs, "--tile", "4")
                shared = self.outputs(package(name), inputs, "--tile", "4", ranks=3)
                self.assert_close(shared, alone, 0)

    def test_packages_and_dumps_need_nothing_of_their_source(self):
        for name in ("unet", "classifier", "bert_flexible_half", "compressed16"):
            with self.subTest(name):
                shutil.copytree(package(name), self.folder / "unmarked")
                self.tegula("compile", "unmarked/", "-o", f"{name}.tgpkg")
                shutil.rmtree(self.folder / "unmarked")
                self.tegula("compile", f"{name}.tgpkg", "-o", f"{name}.tg")
                saved = self.check(name, model=f"{name}.tgpkg")
                self.assert_close(self.check(name, model=f"{name}.tg"), saved, 0)

    def test_batches_stream_through_a_flexible_axis(self):
        inputs, expected = runs_of("resnet")[-1]
        inputs = {"x": np.tile(inputs["x"], (3, 1, 1, 1))}
        results = self.outputs(package("resnet"), inputs, "--batch", "4")
        self.assert_close(results, {"logits": np.tile(expected["logits"], (3, 1))})

    def test_a_fixed_batch_of_one_takes_many_samples(self):
        ((inputs, expected),) = runs_of("classifier")
        inputs = {"image": np.tile(inputs["image"], (3, 1, 1, 1))}
        results = self.outputs(package("classifier"), inputs, "--batch", "1")
        self.assert_close(results, {k: np.concat([v] * 3) for k, v in expected.items()}, 3e-3)

    def test_attention_that_is_spelled_out_is_recognised(self):
        for name in ("vit", "bert_fixed", "bert_flexible", "bert_flexible_half"):
            with self.subTest(name):
                job = self.tegula("inspect", "--dump", package(name)).stdout
                self.assertEqual((job.count("attend("), job.count('"softmax"')), (1, 0))

    def test_gradients_match_pytorch(self):
        for name in ("resnet", "unet", "vit"):
            with self.subTest(name):
                self.tegula("compile", package(name), "-o", f"{name}.tg")
                path = self.folder / f"{name}.tg"
                job = re.sub(r"(\w+) = (feed.*)", r"x = track(\2)\n\1 = x", path.read_text())
                loss = r'target("slope", grad(sum(sin(\1)), x))'
                path.write_text(re.sub(r'target\("\w+", (\w+).*', loss, job))
                stored = load_file(FIXTURES / f"{name}.safetensors")
                x = stored["0.in.x"]
                shape = ",".join(map(str, x.shape))
                results = self.outputs(path, {"x": x}, "--shape", f"x={shape}")
                self.assert_close(results, {"slope": stored["0.slope.x"]}, 1e-4)

    def test_weights_can_be_trained_and_statistics_cannot(self):
        self.tegula("compile", package("resnet"), "--trainable", "-o", "m.tgpkg")
        self.check("resnet", model="m.tgpkg")
        text = self.tegula("inspect", "m.tgpkg").stdout
        variables = text[text.index("variables:") : text.index("constants:")]
        self.assertIn("(4, 3, 7, 7)", variables)
        self.assertNotIn("running", variables)

    def test_shapes_outside_the_ranges_and_lists_are_refused(self):
        self.tegula("compile", package("unet"), "-o", "unet.tgpkg")
        for model, shape, message in [
            (package("resnet"), (9, 3, 12, 12), r"'x'.*8"),
            (package("unet"), (2, 1, 6, 10), r"'x'.*\(3, 1, 6, 10\)"),
            ("unet.tgpkg", (2, 1, 6, 10), r"'x'.*\(3, 1, 6, 10\)"),
        ]:
            with self.subTest(model):
                error = self.infer(model, {"x": np.zeros(shape, "f4")}, status=2).stderr
                self.assertRegex(error, message)

    def test_inspect_describes_ports_classes_and_ops(self):
        text = self.tegula("inspect", package("classifier")).stdout
        parts = ["Core ML", "iOS 17", "RGB image", "(1, 3, 10, 12)", "'eel'", "sigmoid_hard"]
        for part in [*parts, "classLabel: int64", "classLabel_probs: float32 (1, 3)"]:
            self.assertIn(part, text)
