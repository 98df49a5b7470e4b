"""The files that each page's examples take for granted, and what makes them fit a small machine."""

import gzip
import shutil
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import ROOT
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(1)
JOB = "print(sum(uniform([300, 300]) @ ones([300])))\n"
IMAGES = RANDOM.integers(0, 256, (300, 28, 28), dtype=np.uint8)
LABELS = np.arange(300, dtype=np.uint8) % 10
NETWORK = ROOT / "tests/importing/fixtures/network.onnx"
ANYWHERE = {"tegula submit ": "tegula submit --dry-run ", "--device cuda": "--device opencl"}


@dataclass
class Surroundings:
    files: dict = field(default_factory=dict)
    changes: dict = field(default_factory=dict)
    arguments: tuple = ()

    def prepare(self, folder):
        for name, contents in {"job.tg": JOB, **self.files}.items():
            path = folder / name
            if isinstance(contents, str):
                path.write_text(contents)
            elif isinstance(contents, Path):
                (shutil.copytree if contents.is_dir() else shutil.copy)(contents, path)
            elif isinstance(contents, dict):
                save_file(contents, path)
            elif name.endswith("ubyte.gz"):
                header = struct.pack(f">xxBB{contents.ndim}I", 8, contents.ndim, *contents.shape)
                path.write_bytes(gzip.compress(header + contents.tobytes()))
            else:
                np.save(path, contents)


def numbers(*shape):
    return RANDOM.random(shape)


ONE_EPOCH = {"fashion-mlp.toml": "fashion-mlp.toml --set train.epochs=1"}
SURROUNDINGS = {
    "readme": Surroundings(
        {"model.onnx": NETWORK, "x.npy": numbers(100, 2, 3).astype("float32")},
        {"10000000": "100000", **ONE_EPOCH},
    ),
    "attention": Surroundings(
        {"book.txt": "Call me a tile. " * 500}, {"--steps 2000": "--steps 2 --batch 4 --sample 4"}
    ),
    "checkpoints": Surroundings(changes={"--checkpoint ck": "--checkpoint other"}),
    "cluster": Surroundings({"hosts": "localhost slots=2\n"}),
    "coreml": Surroundings(
        {
            "model.mlpackage": ROOT / "tests/coreml/fixtures/resnet.mlpackage",
            "images.npy": numbers(5, 3, 12, 12).astype("float32"),
        }
    ),
    "executables": Surroundings(
        {"start.npy": numbers(4), "x.npy": numbers(300, 4), "y.csv": "1.5\n" * 300}
    ),
    "files": Surroundings(
        {
            "images-1.npy": numbers(5, 4),
            "images-2.npy": numbers(3, 4),
            "model.safetensors": {"fc1.weight": numbers(2, 4)},
            "survey.csv": "age,town,income\n30,Leeds,1000\n",
        }
    ),
    "gpus": Surroundings(changes={"8192, 8192": "64, 64", '"cuda"': '"opencl"'}),
    "gradients": Surroundings(
        {
            "x.npy": numbers(300, 784),
            "labels.npy": LABELS,
            "tall.npy": numbers(50, 3),
            "targets.npy": numbers(50),
        }
    ),
    "importing": Surroundings(
        {
            "model.onnx": NETWORK,
            "x.npy": numbers(5, 2, 3).astype("float32"),
        }
    ),
    "inference": Surroundings(
        {"model.onnx": NETWORK, "images.npy": numbers(100, 2, 3).astype("float32")},
        {"input=images": "x=images"},
    ),
    "jobs": Surroundings(
        {"x.npy": numbers(50, 3)},
        {'param("data")': 'param("data", "x.npy")'},
    ),
    "memory": Surroundings({"tall.npy": numbers(50, 3)}, {"20000": "2000"}),
    "planner": Surroundings(changes={"-np 64": "-np 2", "131072": "4096"}),
    "training": Surroundings(
        {
            "images.npy": IMAGES,
            "train-images-idx3-ubyte.gz": IMAGES,
            "train-labels-idx1-ubyte.gz": LABELS,
        },
        ONE_EPOCH,
        ("--set", "train.output=other"),
    ),
}
