"""Pretrained models as Core ML packages, which are made once. `half` asks for float16."""

from pathlib import Path
from typing import Any

from driver.models import made_once, resnet18_module


def minilm_module() -> Any:
    """all-MiniLM-L6-v2, from input_ids and attention_mask to last_hidden_state."""
    import torch
    from transformers import AutoModel

    class Hidden(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            # coremltools cannot convert the model's own way to make this mask.
            hidden = 1.0 - attention_mask[:, None, None, :].float()
            mask = hidden * torch.finfo(torch.float32).min
            tokens = self.model.embeddings(input_ids, torch.zeros_like(input_ids))
            return self.model.encoder(tokens, attention_mask=mask)[0]

    return Hidden().eval()


def convert(
    module: Any, examples: dict[str, Any], most: dict[int, int], output: str, half: bool, path: Path
) -> None:
    """The axes in `most` are free in every input, up to those lengths."""
    import coremltools as ct
    import torch

    free = dict.fromkeys(most, torch.export.Dim.DYNAMIC)
    values = tuple(examples.values())
    program = torch.export.export(module, values, dynamic_shapes=[free] * len(values))
    lengths = [
        ct.RangeDim(1, most[axis], length) if axis in most else length
        for axis, length in enumerate(values[0].shape)
    ]
    ct.convert(
        program.run_decompositions({}),
        inputs=[ct.TensorType(name, lengths, x.numpy().dtype.type) for name, x in examples.items()],
        outputs=[ct.TensorType(output)],
        minimum_deployment_target=ct.target.iOS17,
        compute_precision=ct.precision.FLOAT16 if half else ct.precision.FLOAT32,
    ).save(path)


def package_name(model: str, half: bool) -> str:
    return f"{model}-{'f16' if half else 'f32'}.mlpackage"


def resnet18_coreml(half: bool) -> Path:
    """From `input`, up to 256 images of 3 x 224 x 224, to `logits`."""

    def write(path: Path) -> None:
        import torch

        examples = {"input": torch.zeros(2, 3, 224, 224)}
        convert(resnet18_module(), examples, {0: 256}, "logits", half, path)

    return made_once(package_name("resnet18", half), write)


def minilm_coreml(half: bool) -> Path:
    """From int32 `input_ids` and `attention_mask`, up to 256 x 512, to `last_hidden_state`."""

    def write(path: Path) -> None:
        import torch

        names = ["input_ids", "attention_mask"]
        examples = {name: torch.ones(2, 9, dtype=torch.int32) for name in names}
        convert(minilm_module(), examples, {0: 256, 1: 512}, "last_hidden_state", half, path)

    return made_once(package_name("minilm", half), write)
