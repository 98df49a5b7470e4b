"""Trains the MLP with its data on a GPU. Arguments: eager or graphs, and EPOCHS."""

import sys
from collections.abc import Callable
from statistics import median

import torch
from torch.nn import functional
from torch_epochs import BATCH, accuracy_of, fashion_mnist
from torch_gpu import seconds_of
from torch_mlp import mlp

Step = Callable[[torch.Tensor], None]


def as_graphs(step: Step) -> Step:
    """A CUDA graph for each size of batch. Its first batch runs eagerly, as a warm-up."""
    graphs: dict[int, tuple[torch.cuda.CUDAGraph, torch.Tensor]] = {}

    def replay(batch: torch.Tensor) -> None:
        if len(batch) in graphs:
            graph, rows = graphs[len(batch)]
            rows.copy_(batch)
            graph.replay()
            return
        step(batch)
        graph, rows = graphs[len(batch)] = torch.cuda.CUDAGraph(), batch.clone()
        with torch.cuda.graph(graph):
            step(rows)

    return replay


def main(uses_graphs: bool, epochs: int) -> None:
    torch.manual_seed(1)
    model = mlp().cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True, capturable=uses_graphs)
    images, labels = (part.cuda() for part in fashion_mnist("train"))

    def eager(batch: torch.Tensor) -> None:
        optimizer.zero_grad()
        logits = model(images.index_select(0, batch))
        functional.cross_entropy(logits, labels.index_select(0, batch)).backward()
        optimizer.step()

    step = as_graphs(eager) if uses_graphs else eager

    def epoch() -> None:
        for batch in torch.randperm(len(labels), device="cuda").split(BATCH):
            step(batch)

    print(f"seconds={median(seconds_of(epoch) for _ in range(epochs))}")
    print(f"accuracy={accuracy_of(model.cpu())}")


if __name__ == "__main__":
    main(sys.argv[1] == "graphs", int(sys.argv[2]))
