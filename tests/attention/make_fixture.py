"""Writes pytorch.safetensors: for each case its operands, result, and their gradients."""

from pathlib import Path

import torch
from cases import CASES
from safetensors.torch import save_file


def main() -> None:
    torch.manual_seed(1)
    stored = {
        "indices": torch.randint(5, (3, 7)),
        "allowed": (torch.rand(5, 4) < 0.7) & (torch.arange(5) != 2)[:, None],
        "padding": torch.randn(2, 1, 1, 4, dtype=torch.float64),
    }
    names = vars(torch.nn.functional) | stored | {"permute_dims": torch.permute}
    for case, (expression, shapes) in CASES.items():
        operands = {
            name: torch.randn(shape, dtype=torch.float64, requires_grad=True)
            for name, shape in shapes.items()
        }
        result = eval(expression, names | operands)
        seed = torch.randn(result.shape, dtype=torch.float64)
        result.backward(seed)
        stored |= {f"{case}.result": result.detach().contiguous(), f"{case}.seed": seed}
        for name, operand in operands.items():
            assert operand.grad is not None
            stored |= {f"{case}.{name}": operand.detach(), f"{case}.d{name}": operand.grad}
    save_file(stored, Path(__file__).with_name("pytorch.safetensors"))


if __name__ == "__main__":
    main()
