"""Imported models, beside ONNX Runtime on the same cores."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from driver import models
from driver.contest import Contestant, Settings, contestant
from driver.processes import (
    WORK,
    BenchmarkError,
    Command,
    Figures,
    figures_of,
    on_cores,
    on_ranks,
    program,
    python_peer,
)
from driver.table import Row
from driver.training import best_of

PEER_LAYOUTS = ("threads", "shares", "turns")
TOLERANCE = 1e-4
"""Of the largest output."""


def checked(command: Command, folder: Path) -> Contestant:
    """Ours, whose result must be near the one that the peer has left in the folder."""

    def run() -> Figures:
        figures = figures_of(command)
        expected = np.load(folder / "peer.npy").ravel()
        error = np.abs(np.load(folder / "tegula.npy") - expected).max() / np.abs(expected).max()
        if not error <= TOLERANCE:
            raise BenchmarkError(f"the outputs differ by {error:.3g} of the largest")
        return figures

    return run


def contest(work: str, model: Path, inputs: Mapping[str, Any], settings: Settings) -> Iterator[Row]:
    cores = settings.ranks
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        for feed, value in inputs.items():
            np.save(folder / f"{feed}.npy", value)
        arguments = (model, folder, settings.size(6, 1))
        layout, peer = best_of(
            f"ONNX Runtime's layout for {work} on {cores} cores",
            {
                each: contestant(
                    on_cores(cores, python_peer("onnxruntime_infer", *arguments, each))
                )
                for each in PEER_LAYOUTS
            },
        )
        ours = program("tegula_infer", *arguments)
        # The first round begins with the peer, and so has its result to compare with.
        samples = settings.interleave(
            {
                "ONNX Runtime": peer,
                "Tegula": checked(on_ranks(cores, ours), folder),
                "one rank": checked(on_ranks(1, ours), folder),
            },
            usual_rounds=3,
        )
    mine = samples["Tegula"]
    yield Row(work, mine, f"ONNX Runtime, {layout}", samples["ONNX Runtime"], 1)
    yield Row(f"{work}, {cores} ranks", mine, "one rank", samples["one rank"], 0.9 * cores)


def minilm(settings: Settings) -> Iterator[Row]:
    random = np.random.default_rng(1)
    batch, length = settings.size(32, 4), 128
    mask = np.arange(length) < random.integers(length // 2, length + 1, (batch, 1))
    inputs = {
        "input_ids": random.integers(1000, 30000, (batch, length)) * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }
    yield from contest(f"MiniLM, {batch} × {length} tokens", models.minilm_onnx(), inputs, settings)


def resnet(settings: Settings) -> Iterator[Row]:
    batch = settings.size(16, 2)
    images = np.random.default_rng(1).standard_normal((batch, 3, 224, 224), np.float32)
    yield from contest(
        f"ResNet-18, batch {batch}", models.resnet18_onnx(), {"input": images}, settings
    )
