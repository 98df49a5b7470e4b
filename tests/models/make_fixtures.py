"""Writes the safetensors files beside this script, with PyTorch's results for each layer.

A case has the entries CASE/state/NAME (the state_dict), CASE/input/I and CASE/output/I; for the
loss below, CASE/grad/NAME and CASE/input_grad/I; and CASE/after/NAME, the buffers after the run.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn, randn

HERE = Path(__file__).parent
entries: dict[str, Tensor] = {}


def loss_of(outputs: Sequence[Tensor]) -> Tensor:
    """Gives each element of each output a weight of its own."""
    terms = [
        (y.flatten() * torch.cos(torch.arange(y.numel()) + i)).sum() for i, y in enumerate(outputs)
    ]
    return torch.stack(terms).sum()


def disturbed(module: nn.Module) -> nn.Module:
    """Moves weights off their first values, whose ones and zeros would hide mistakes."""
    with torch.no_grad():
        for value in module.state_dict().values():
            if value.is_floating_point():
                value.add_(0.3 * torch.rand_like(value))
    return module


def case(
    name: str,
    module: nn.Module,
    inputs: Sequence[Tensor],
    run: Callable[..., Sequence[Tensor]] | None = None,
) -> None:
    def store(kind: str, key: object, value: Tensor | None) -> None:
        if value is not None:
            entries[f"{name}/{kind}/{key}"] = value.detach().clone().contiguous()

    for key, value in disturbed(module).state_dict().items():
        store("state", key, value)
    for x in inputs:
        x.requires_grad_(x.is_floating_point())
    outputs = run(module, *inputs) if run else [module(x) for x in inputs]
    torch.autograd.backward(loss_of(outputs))
    for i, x in enumerate(inputs):
        store("input", i, x)
        store("input_grad", i, x.grad)
    for i, y in enumerate(outputs):
        store("output", i, y)
    for key, parameter in module.named_parameters():
        store("grad", key, parameter.grad)
    for key, buffer in module.named_buffers():
        store("after", key, buffer)


def function(name: str, rule: Callable[..., Tensor], *inputs: Tensor) -> None:
    case(name, nn.Identity(), inputs, lambda _, *xs: [rule(*xs)])


def small_cnn() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 3, 3, padding=1),
        nn.BatchNorm2d(3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Sequential(nn.Flatten(), nn.Linear(12, 3)),
    )


def dense_cases() -> None:
    case("linear", nn.Linear(5, 3), [randn(4, 5), randn(2, 3, 5), randn(5)])
    case("linear_without_bias", nn.Linear(5, 3, bias=False), [randn(4, 5)])
    case("flatten", nn.Flatten(1, 2), [randn(2, 3, 2, 2)])
    case("activations", nn.Sequential(nn.GELU(), nn.Tanh(), nn.Sigmoid()), [randn(3, 4)])
    case("softmaxes", nn.Sequential(nn.Softmax(0), nn.LogSoftmax(-1)), [randn(3, 4)])
    shared = nn.Linear(3, 3)
    case("shared", nn.Sequential(shared, nn.ReLU(), shared), [randn(4, 3)])
    case("embedding", nn.Embedding(6, 3), [torch.tensor([[0, 5, 2], [2, 2, 1]])])
    case("layer_norm", nn.LayerNorm(5), [randn(2, 3, 5)])
    case("layer_norm_of_planes", nn.LayerNorm([3, 4], eps=0.1, bias=False), [randn(2, 3, 4)])
    case("rms_norm", nn.RMSNorm(5), [randn(4, 5)])


def bullet_cases() -> None:
    def sum_of_rows(layer: Any, lists: Tensor) -> list[Tensor]:
        is_listed = (lists >= 0).cumprod(-1)
        return [(layer.weight[lists] * is_listed[..., None]).sum(-2) + layer.bias]

    sparse = nn.ParameterDict({"weight": randn(7, 4), "bias": randn(4)})
    lists = torch.tensor([[1, 6, 1], [3, -1, 2], [-1, -1, -1]], dtype=torch.int32)
    case("sparse_affine", sparse, [lists], sum_of_rows)
    function("crelu", lambda x: x.clamp(0, 1), randn(3, 5))
    function("screlu", lambda x: x.clamp(0, 1) ** 2, randn(3, 5))
    function("sqrrelu", lambda x: x.relu() ** 2, randn(3, 5))
    function("pairwise_multiply", lambda x: x[:, :3] * x[:, 3:], randn(3, 6))
    buckets = torch.tensor([2, 0, 1, 2])
    function("select_bucket", lambda x, b: x.view(4, 3, 2)[range(4), b], randn(4, 6), buckets)


def spatial_cases() -> None:
    case("conv1d", nn.Conv1d(4, 6, 3, 2, 2, 2, groups=2), [randn(3, 4, 7)])
    conv2d = nn.Conv2d(4, 2, (3, 2), (2, 1), (1, 0), (1, 2), groups=2, bias=False)
    case("conv2d", conv2d, [randn(3, 4, 5, 4)])
    case("max_pool1d", nn.MaxPool1d(3, 2, 1), [randn(3, 2, 7)])
    case("max_pool2d", nn.MaxPool2d((2, 3)), [randn(2, 2, 5, 6)])
    case("avg_pool1d", nn.AvgPool1d(2, ceil_mode=True), [randn(3, 2, 7)])
    case("avg_pool2d", nn.AvgPool2d(3, (1, 2), 1), [randn(2, 2, 3, 4)])
    case("batch_norm", nn.BatchNorm1d(3, momentum=0.3), [randn(5, 3), randn(3, 3, 4)])
    case("batch_norm_plain", nn.BatchNorm2d(2, eps=0.1, affine=False), [randn(3, 2, 2, 3)])
    case("batch_norm_inference", nn.BatchNorm1d(3).eval(), [randn(5, 3)])
    case("cnn", small_cnn(), [randn(5, 1, 4, 4)])


def attention_cases() -> None:
    def layer(bias: bool = True) -> nn.Module:
        return nn.MultiheadAttention(4, 2, bias=bias, batch_first=True)

    def masked(m: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, pad: Tensor) -> list[Tensor]:
        return [m(q, k, v, attn_mask=mask, key_padding_mask=pad)[0]]

    def sequences() -> list[Tensor]:
        return [randn(2, 3, 4), randn(2, 5, 4), randn(2, 5, 4)]

    def to_itself(m: Any, *xs: Tensor) -> list[Tensor]:
        return [m(x, x, x)[0] for x in xs]

    later = torch.ones(3, 5, dtype=torch.bool).triu(1)
    padding = torch.tensor([[0, 0, 0, 0, 1], [0, 1, 0, 1, 1]], dtype=torch.bool)
    case("attention", layer(), [randn(2, 3, 4), randn(5, 4)], to_itself)
    case("attention_bool_masks", layer(bias=False), [*sequences(), later, padding], masked)
    case("attention_float_masks", layer(), [*sequences(), randn(4, 3, 5), randn(2, 5)], masked)

    block = nn.TransformerEncoderLayer(4, 2, 6, dropout=0, batch_first=True)
    case("transformer", block, [randn(2, 3, 4)])
    block = nn.TransformerEncoderLayer(4, 2, 6, 0, "gelu", batch_first=True, norm_first=True)
    causal = torch.ones(5, 5, dtype=torch.bool).triu(1)
    case("transformer_causal", block, [randn(2, 5, 4), padding], lambda m, x, p: [m(x, causal, p)])


def recurrent_cases() -> None:
    def by_steps(m: Any, *steps: Tensor) -> list[Tensor]:
        return list(m(torch.stack(steps))[0])

    def from_state(m: Any, x: Tensor, *state: Tensor) -> list[Tensor]:
        y, last = m(x, state if len(state) == 2 else state[0])
        return [y, *last] if len(state) == 2 else [y, last]

    deep: dict[str, Any] = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    case("lstm", nn.LSTM(2, 3), [randn(3, 2) for _ in range(3)], by_steps)
    case("gru", nn.GRU(2, 3, bias=False), [randn(2) for _ in range(3)], by_steps)
    inputs = [randn(2, 3, 3), randn(4, 2, 2), randn(4, 2, 2)]
    case("lstm_deep", nn.LSTM(3, 2, **deep), inputs, from_state)
    case("gru_deep", nn.GRU(3, 2, **deep), [randn(2, 3, 3), randn(4, 2, 2)], from_state)


def main() -> None:
    torch.manual_seed(1)
    dense_cases()
    bullet_cases()
    spatial_cases()
    attention_cases()
    recurrent_cases()
    save_file(entries, HERE / "layers.safetensors")
    prefix = "cnn/state/"
    cnn = {key.removeprefix(prefix): x for key, x in entries.items() if key.startswith(prefix)}
    save_file(cnn, HERE / "cnn.safetensors", metadata={"format": "pt"})


if __name__ == "__main__":
    main()
