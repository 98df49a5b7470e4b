"""The model of examples/char_transformer.hpp in PyTorch. Arguments: THREADS, STEPS, [DEVICE]."""

import sys
import time

import torch
from torch import nn
from torch.nn import functional

ALPHABET, CONTEXT, WIDTH, HEADS, LAYERS = 65, 64, 128, 4, 2
BATCH, WARM_UP = 256, 2


def make_block() -> nn.TransformerEncoderLayer:
    return nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0)


def run_block(block: nn.TransformerEncoderLayer, x: torch.Tensor) -> torch.Tensor:
    """Written out, because the layer's own `forward` makes more copies."""
    attention = block.self_attn
    projected = functional.linear(block.norm1(x), attention.in_proj_weight, attention.in_proj_bias)
    query, key, value = [
        part.view(BATCH, CONTEXT, HEADS, -1).transpose(1, 2) for part in projected.split(WIDTH, 2)
    ]
    mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    x = x + attention.out_proj(mixed.transpose(1, 2).reshape(x.shape))
    return x + block.linear2(functional.gelu(block.linear1(block.norm2(x))))


def characters(step: int, offset: int, device: str) -> torch.Tensor:
    positions = torch.arange(BATCH * CONTEXT, device=device) + (step * BATCH * CONTEXT + offset)
    return (positions * positions // 7 % ALPHABET).view(BATCH, CONTEXT)


def main(threads: int, steps: int, device: str = "cpu") -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    # Handing each backward pass to a GPU's own thread only costs time.
    torch.autograd.set_multithreading_enabled(False)
    torch.manual_seed(1)
    tokens, positions = nn.Embedding(ALPHABET, WIDTH), nn.Embedding(CONTEXT, WIDTH)
    blocks = [make_block() for _ in range(LAYERS)]
    head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, ALPHABET))
    parameters = list(nn.ModuleList([tokens, positions, *blocks, head]).to(device).parameters())
    optimizer = torch.optim.AdamW(parameters, fused=True)
    for step in range(WARM_UP + steps):
        if step == WARM_UP:
            torch.get_device_module(device).synchronize()
            started = time.perf_counter()
        x = tokens(characters(step, 0, device)) + positions.weight
        for block in blocks:
            x = run_block(block, x)
        loss = functional.cross_entropy(
            head(x).view(-1, ALPHABET), characters(step, 1, device).view(-1)
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.get_device_module(device).synchronize()
    print(f"seconds={time.perf_counter() - started}\nloss={loss.item()}")
    print(f"parameters={sum(parameter.numel() for parameter in parameters)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
