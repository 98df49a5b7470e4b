"""Runs pretrained models through `tegula infer` at several shapes, beside their own runtimes.

It fetches them from Hugging Face, and keeps what it exports in build/bench/models.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from driver import coreml_models, models
from driver.processes import ROOT, BenchmarkError, on_ranks, output_of

Inputs = dict[str, Any]


@dataclass(frozen=True)
class Check:
    model: Callable[[], Path]
    inputs: Callable[[], Iterator[Inputs]]
    reference: Callable[[Path, Inputs], Any]
    """The model's only output."""
    tolerance: float = 1e-4
    """As a share of the largest output."""


def images() -> Iterator[Inputs]:
    chance = np.random.default_rng(1)
    for batch in (1, 5, 16):
        yield {"input": chance.standard_normal((batch, 3, 224, 224), np.float32)}


def sentences(
    shapes: list[tuple[int, int]], dtype: str = "int64", with_types: bool = False
) -> Iterator[Inputs]:
    """All but the first sentence of a batch end in padding."""
    chance = np.random.default_rng(1)
    for batch, length in shapes:
        ends = np.append(length, chance.integers(1, length + 1, batch - 1))
        inputs = {
            "input_ids": chance.integers(1000, 30000, (batch, length)).astype(dtype),
            "attention_mask": (np.arange(length) < ends[:, None]).astype(dtype),
        }
        if with_types:
            inputs["token_type_ids"] = chance.integers(0, 2, (batch, length)).astype(dtype)
        yield inputs


def onnx_runtime(model: Path, inputs: Inputs) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(str(model)).run(None, inputs)[0]


def pytorch(module: Callable[[], Any]) -> Callable[[Path, Inputs], Any]:
    """For Core ML, which runs only on Apple's machines."""
    loaded = cache(module)

    def reference(_: Path, inputs: Inputs) -> Any:
        import torch

        with torch.no_grad():
            return loaded()(*map(torch.from_numpy, inputs.values())).numpy()

    return reference


SHORT_TEXTS = [(1, 1), (1, 13), (3, 40)]
LONG_TEXTS = [*SHORT_TEXTS, (32, 128), (2, 512)]
CHECKS = {
    "minilm-onnx": Check(
        models.minilm_onnx, partial(sentences, LONG_TEXTS, with_types=True), onnx_runtime
    ),
    "resnet18-onnx": Check(models.resnet18_onnx, images, onnx_runtime),
    "resnet18-onnx-dynamo": Check(partial(models.resnet18_onnx, False), images, onnx_runtime),
    "distilgpt2-onnx": Check(models.distilgpt2_onnx, partial(sentences, SHORT_TEXTS), onnx_runtime),
    "distilgpt2-onnx-dynamo": Check(
        partial(models.distilgpt2_onnx, False), partial(sentences, SHORT_TEXTS), onnx_runtime
    ),
}
# A float16 package has its weights rounded to 11 bits, and PyTorch has not.
for suffix, half, tolerance in [("", False, 1e-4), ("-f16", True, 5e-3)]:
    CHECKS[f"resnet18-coreml{suffix}"] = Check(
        partial(coreml_models.resnet18_coreml, half),
        images,
        pytorch(models.resnet18_module),
        tolerance,
    )
    CHECKS[f"minilm-coreml{suffix}"] = Check(
        partial(coreml_models.minilm_coreml, half),
        partial(sentences, LONG_TEXTS, "int32"),
        pytorch(coreml_models.minilm_module),
        tolerance,
    )


def infer(model: Path, inputs: Inputs, ranks: int, device: str) -> Any:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [str(ROOT / "build/bin/tegula"), "infer", str(model), "--device", device]
        for feed, array in inputs.items():
            np.save(folder / f"{feed}.npy", array)
            command += ["--input", f"{feed}={folder / feed}.npy"]
        output_of(on_ranks(ranks, [*command, "--output-dir", str(folder / "out")]))
        (result,) = (folder / "out").iterdir()
        return np.load(result)


def passes(name: str, ranks: int, device: str) -> bool:
    check = CHECKS[name]
    model = check.model()
    is_sound = True
    for inputs in check.inputs():
        ours, theirs = infer(model, inputs, ranks, device), check.reference(model, inputs)
        if ours.shape != theirs.shape:
            raise BenchmarkError(f"the output has the shape {ours.shape}, not {theirs.shape}")
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        is_close = bool(error <= check.tolerance)
        shape = next(iter(inputs.values())).shape
        print(f"{name} {shape}: {error:.1e} of the largest output{'' if is_close else ', FAILED'}")
        is_sound &= is_close
    return is_sound


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/test-models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(CHECKS)}")
    add("--ranks", type=int, default=2, metavar="N", help="ranks, one core each (default: 2)")
    add("--device", default="cpu", metavar="KIND", help="cpu (default), cuda or opencl")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CHECKS):
        parser.error(f"no check is named {unknown.pop()}; there are: {', '.join(CHECKS)}")
    failed = []
    for name in arguments.names or CHECKS:
        try:
            if not passes(name, arguments.ranks, arguments.device):
                failed.append(name)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "All models match.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
