"""Pretrained models from Hugging Face, as PyTorch modules and as ONNX files that are made once.

The files go to build/bench/models, or to the folder that MODEL_FOLDER names.
"""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driver.processes import WORK

FOLDER = Path(os.environ.get("MODEL_FOLDER") or WORK / "models")
OPSET = 17


def download(repository: str, file: str) -> Path:
    """A link in Hugging Face's cache."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file))


def made_once(name: str, write: Callable[[Path], object]) -> Path:
    """`write` fills a draft of the file or folder, so that one which exists is whole."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = FOLDER / f"draft-{os.getpid()}-{name}"
        write(draft)
        draft.rename(path)
    return path


def resnet18_module() -> Any:
    """timm/resnet18.a1_in1k, from images to logits."""
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()


def distilgpt2_module() -> Any:
    """distilbert/distilgpt2, from input_ids and attention_mask to logits."""
    import torch
    from transformers import AutoModelForCausalLM

    class Logits(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits

    return Logits().eval()


def export(
    module: Any, examples: dict[str, Any], free: dict[int, str], path: Path, traced: bool
) -> None:
    """Every input has the `free` axes. `traced` picks PyTorch's older exporter."""
    import torch

    options: dict[str, Any] = {"dynamic_shapes": [free] * len(examples), "external_data": False}
    if traced:
        axes = dict.fromkeys([*examples, "logits"], free)
        options = {"dynamic_axes": axes, "opset_version": OPSET}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(examples.values()),
            str(path),
            input_names=list(examples),
            output_names=["logits"],
            dynamo=not traced,
            verbose=False,
            **options,
        )


def minilm_onnx() -> Path:
    """From input_ids, attention_mask and token_type_ids to last_hidden_state."""
    return download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def resnet18_onnx(traced: bool = True) -> Path:
    """From `input`, any number of 3 x 224 x 224 images, to `logits`."""

    def write(path: Path) -> None:
        import torch

        examples = {"input": torch.zeros(2, 3, 224, 224)}
        export(resnet18_module(), examples, {0: "batch"}, path, traced)

    return made_once("resnet18.onnx" if traced else "resnet18-dynamo.onnx", write)


def distilgpt2_onnx(traced: bool = True) -> Path:
    """From `input_ids` and `attention_mask`, of any batch and length, to `logits`."""

    def write(path: Path) -> None:
        import torch

        mask = torch.ones(2, 9, dtype=torch.int64)
        mask[0, -2:] = 0
        examples = {"input_ids": torch.arange(18).reshape(2, 9), "attention_mask": mask}
        export(distilgpt2_module(), examples, {0: "batch", 1: "sequence"}, path, traced)

    return made_once("distilgpt2.onnx" if traced else "distilgpt2-dynamo.onnx", write)
