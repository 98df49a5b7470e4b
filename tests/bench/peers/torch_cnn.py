"""Trains the network of fashion-cnn.toml in PyTorch.

Arguments: threads or ddp, contiguous_format or channels_last, CORES, EPOCHS.
"""

import sys
from functools import partial

import torch
from torch import nn
from torch_epochs import train


def cnn(memory_format: str) -> nn.Module:
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(inplace=True),
        nn.Linear(128, 10),
    )
    # A convolution's result takes the format of its weight.
    for weight in model.parameters():
        if weight.ndim == 4:
            weight.data = torch.empty_like(
                weight, memory_format=getattr(torch, memory_format)
            ).copy_(weight.data)
    return model


if __name__ == "__main__":
    train(partial(cnn, sys.argv[2]), sys.argv[1], int(sys.argv[3]), int(sys.argv[4]))
