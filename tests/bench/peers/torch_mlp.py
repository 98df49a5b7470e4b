"""Trains the 784-512-256-10 MLP in PyTorch. Arguments: threads or ddp, CORES, EPOCHS."""

import sys

from torch import nn
from torch_epochs import train


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(784, 512),
        nn.ReLU(inplace=True),
        nn.Linear(512, 256),
        nn.ReLU(inplace=True),
        nn.Linear(256, 10),
    )


if __name__ == "__main__":
    train(mlp, sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
