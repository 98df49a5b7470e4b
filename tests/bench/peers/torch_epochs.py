"""What the PyTorch peers share that train a classifier of Fashion-MNIST."""

import gzip
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
from torch import distributed, nn
from torch.nn import functional

DATA = Path("/usr/share/datasets/fashion-mnist")
BATCH = 256


def read_idx(name: str, header_bytes: int) -> torch.Tensor:
    data = bytearray(gzip.decompress((DATA / name).read_bytes()))
    return torch.frombuffer(data, dtype=torch.uint8, offset=header_bytes)


def fashion_mnist(part: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Scaled images of shape (n, 1, 28, 28), and their labels."""
    images = read_idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
    return images.float() / 255, read_idx(f"{part}-labels-idx1-ubyte.gz", 8).long()


def join_ranks() -> tuple[int, int]:
    """Joins the processes that mpirun started, over loopback. Gives this rank and their count."""
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = Path(tempfile.gettempdir()) / f"tegula-bench-ddp-{os.getppid()}"
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
    return rank, ranks


def train(make_model: Callable[[], nn.Module], layout: str, cores: int, epochs: int) -> None:
    """Trains with fused Adam on `threads` or by `ddp`, and prints the median epoch's time."""
    # Before any thread starts, since each inherits it. Adam's averages decay into denormals.
    torch.set_flush_denormal(True)
    torch.set_num_threads(1 if layout == "ddp" else cores)
    torch.manual_seed(1)
    model = trained = make_model()
    rank, ranks = 0, 1
    if layout == "ddp":
        rank, ranks = join_ranks()
        trained = nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view=True, static_graph=True
        )
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    images, labels = fashion_mnist("train")
    times = []
    for _ in range(epochs):
        started = time.perf_counter()
        for batch in torch.randperm(len(labels)).split(BATCH):
            own = batch[rank::ranks]
            optimizer.zero_grad()
            loss = functional.cross_entropy(trained(images.index_select(0, own)), labels[own])
            torch.autograd.backward(loss)
            optimizer.step()
        times.append(time.perf_counter() - started)
    if layout == "ddp":
        distributed.destroy_process_group()
    if rank == 0:
        print(f"seconds={median(times)}\naccuracy={accuracy_of(model)}")


def accuracy_of(model: nn.Module) -> float:
    images, labels = fashion_mnist("t10k")
    model.eval()
    with torch.no_grad():
        guesses = torch.cat([model(part).argmax(1) for part in images.split(BATCH)])
    return float((guesses == labels).float().mean())
