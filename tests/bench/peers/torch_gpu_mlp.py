"""Trains the MLP with its data on a GPU. Arguments: eager or graphs, and EPOCHS."""

import sys
from collections.abc import Callable
from statistics import median

import torch
from torch.nn import functional
from torch_epochs import BATCH, accuracy_of, fashion_mnist
from torch_gpu import seconds_of
from torch_mlp import mlp

Step = Callable[[torch.Tensor, torch.Tensor], None]


def as_graphs(step: Step) -> Step:
    """A CUDA graph for each size of batch. Its first batch runs eagerly, as a warm-up."""
    graphs: dict[int, tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]] = {}

    def replay(x: torch.Tensor, y: torch.Tensor) -> None:
        if len(x) in graphs:
            graph, own_x, own_y = graphs[len(x)]
            own_x.copy_(x)
            own_y.copy_(y)
            graph.replay()
            return
        step(x, y)
        graph, own_x, own_y = graphs[len(x)] = torch.cuda.CUDAGraph(), x.clone(), y.clone()
        with torch.cuda.graph(graph):
            step(own_x, own_y)

    return replay


def main(uses_graphs: bool, epochs: int) -> None:
    # Handing each backward pass to a GPU's own thread only costs time.
    torch.autograd.set_multithreading_enabled(False)
    torch.manual_seed(1)
    model = mlp().cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True, capturable=uses_graphs)
    images, labels = (part.cuda() for part in fashion_mnist("train"))

    def eager(x: torch.Tensor, y: torch.Tensor) -> None:
        optimizer.zero_grad()
        functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    step = as_graphs(eager) if uses_graphs else eager

    def epoch() -> None:
        order = torch.randperm(len(labels), device="cuda")
        for x, y in zip(images[order].split(BATCH), labels[order].split(BATCH), strict=True):
            step(x, y)

    print(f"seconds={median(seconds_of(epoch) for _ in range(epochs))}")
    print(f"accuracy={accuracy_of(model.cpu())}")


if __name__ == "__main__":
    main(sys.argv[1] == "graphs", int(sys.argv[2]))
