"""Imported networks under `--device cuda`, beside the CPU. It needs an NVIDIA GPU."""

import json
import shutil

import numpy as np
from harness import ROOT, CommandTest
from safetensors.numpy import load_file


class Imported(CommandTest):
    def outputs(self, model, inputs, *flags, ranks=None):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        words = ["infer", model, "--output-dir", "out", "--stats", "stats.json", *flags]
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", value)
            words += ["--input", f"{name}={name}.npy"]
        self.tegula(*words, ranks=ranks)
        self.assertEqual(json.loads((self.folder / "stats.json").read_text())["cpu_fallbacks"], {})
        return {path.stem: np.load(path) for path in (self.folder / "out").iterdir()}

    def check(self, model, arrays, prefix):
        inputs = {k.removeprefix(prefix): x for k, x in arrays.items() if k.startswith(prefix)}
        with self.subTest(model.name):
            wanted = self.outputs(model, inputs)
            found = self.outputs(model, inputs, "--device", "cuda")
            shared = self.outputs(model, inputs, "--device", "cuda", ranks=2)
            self.assertTrue(wanted)
            for name, expected in wanted.items():
                np.testing.assert_allclose(found[name], expected, 1e-4, 1e-5, equal_nan=False)
                self.assertEqual(shared[name].tobytes(), found[name].tobytes())

    def check_onnx(self, *names):
        for name in names:
            model = ROOT / f"tests/onnx_ops/fixtures/{name}.onnx"
            with np.load(model.with_suffix(".npz")) as arrays:
                self.check(model, arrays, "in.")

    def test_convolutional_networks_agree_with_the_cpu(self):
        self.check_onnx("convolutional_dynamo18", "convolutional_traced13")

    def test_transformers_agree_with_the_cpu(self):
        self.check_onnx("transformer_dynamo21", "transformer_traced17")

    def test_core_ml_packages_agree_with_the_cpu(self):
        for name in ("resnet", "bert_flexible"):
            model = ROOT / f"tests/coreml/fixtures/{name}.mlpackage"
            self.check(model, load_file(model.with_suffix(".safetensors")), "1.in.")
