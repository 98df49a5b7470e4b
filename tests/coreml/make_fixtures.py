"""Converts small PyTorch models with coremltools, and stores PyTorch's results beside them.

Usage: make_fixtures.py [NAME...], with the packages in scripts/requirements/models.txt.
NAME.safetensors holds "RUN.in.FEED" and "RUN.out.TARGET" for each run of NAME.mlpackage.
"""

import shutil
import sys
from pathlib import Path

import coremltools as ct
import coremltools.optimize.coreml as cto
import networks
import numpy as np
import torch
from safetensors.numpy import save_file

FOLDER = Path(__file__).with_name("fixtures")


def randomised(model):
    """Fresh norms and biases are ones and zeros, which would hide mistakes."""
    for name, value in model.state_dict().items():
        if name.endswith("running_var"):
            value.uniform_(0.5, 2)
        elif value.is_floating_point():
            value.uniform_(-0.6, 0.6)
    return model.eval().requires_grad_(False)


class Unnamed(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, *inputs):
        return tuple(self.model(*inputs).values())


def exported(model, values, shapes):
    lengths = shapes.symbolic_shape if shapes else []
    free = [axis for axis, length in enumerate(lengths) if not isinstance(length, int)]
    axes = dict.fromkeys(free, torch.export.Dim.DYNAMIC)
    program = torch.export.export(model, values, dynamic_shapes=((axes,) * len(values),))
    return program.run_decompositions({})


def convert(model, example, opset, half=False, shapes=None, **settings):
    """`shapes` is that of every input, if it is flexible."""
    values = tuple(example.values())
    feeds = [
        ct.TensorType(name, shapes or x.shape, None if x.is_floating_point() else np.int32)
        for name, x in example.items()
    ]
    return ct.convert(
        exported(Unnamed(model).eval(), values, shapes),
        outputs=[ct.TensorType(name) for name in model(*values)],
        minimum_deployment_target=getattr(ct.target, f"iOS{opset}"),
        compute_precision=ct.precision.FLOAT16 if half else ct.precision.FLOAT32,
        **{"inputs": feeds} | settings,
    )


def results(model, inputs):
    return [{"in": run, "out": model(*run.values())} for run in inputs]


def with_gradient(model, inputs, opset, **settings):
    """The first run also gets the gradient of the sum of its output's sines."""
    package, runs = simple(model, inputs, opset, **settings)
    slope = torch.func.grad(lambda x: next(iter(model(x).values())).sin().sum())
    runs[0]["slope"] = {"x": slope(inputs[0]["x"])}
    return package, runs


def simple(model, inputs, opset, **settings):
    model = randomised(model)
    return convert(model, inputs[0], opset, **settings), results(model, inputs)


def images(*shapes):
    return [{"x": torch.randn(shape)} for shape in shapes]


def sentences(*shapes):
    """Each row is padded more than the one before."""
    return [
        {
            "ids": torch.randint(30, (rows, length), dtype=torch.int32),
            "mask": (torch.arange(length) < length - torch.arange(rows)[:, None]).int(),
        }
        for rows, length in shapes
    ]


def resnet():
    shapes = ct.Shape((ct.RangeDim(1, 8), 3, 12, 12))
    return with_gradient(
        networks.ResNet(), images((2, 3, 12, 12), (5, 3, 12, 12)), 15, shapes=shapes
    )


def classifier():
    model = randomised(networks.MobileNet())
    pixels = torch.randint(256, (1, 3, 10, 12), dtype=torch.uint8)
    bias = torch.tensor([-1.0, -2.0, -0.5])
    scaled = pixels / 64 + bias[:, None, None]
    package = convert(
        model,
        {"image": scaled},
        17,
        half=True,
        inputs=[ct.ImageType("image", pixels.shape, scale=1 / 64, bias=bias.tolist())],
        classifier_config=ct.ClassifierConfig(["cat", "dog", "eel"]),
    )
    scores = model(scaled)["probabilities"]
    outputs = {"classLabel": scores.argmax(1), "classLabel_probs": scores}
    return package, [{"in": {"image": pixels}, "out": outputs}]


def unet():
    shapes = [(2, 1, 8, 8), (3, 1, 6, 10)]
    return with_gradient(networks.UNet(), images(*shapes), 16, shapes=ct.EnumeratedShapes(shapes))


def vit():
    return with_gradient(networks.ViT(), images((2, 3, 8, 8)), 18)


def bert_fixed():
    return simple(networks.Bert("eager"), sentences((3, 6)), 15, half=True)


def flexible_bert(opset, half):
    shapes = ct.Shape((ct.RangeDim(1, 4), ct.RangeDim(2, 16)))
    inputs = sentences((2, 5), (4, 9))
    return simple(networks.Bert("sdpa"), inputs, opset, half=half, shapes=shapes)


def bert_flexible():
    return flexible_bert(16, half=False)


def bert_flexible_half():
    return flexible_bert(17, half=True)


def attention():
    shapes = ct.Shape((2, 2, ct.RangeDim(2, 16), 4))
    return simple(networks.Attention(), images((2, 2, 5, 4), (2, 2, 7, 4)), 18, shapes=shapes)


def compressed(opset, steps):
    """PyTorch gets the weights that coremltools unpacks."""
    model, inputs = randomised(networks.Perceptron()), images((3, 8))
    package = convert(model, inputs[0], opset)
    names = cto.get_weights_metadata(package, weight_threshold=60)
    for name, (compress, kind, settings) in zip(names, steps, strict=True):
        config = {name: kind(weight_threshold=0, **settings)}
        package = compress(package, cto.OptimizationConfig(op_name_configs=config))
    weights = cto.get_weights_metadata(cto.decompress_weights(package), weight_threshold=60)
    for layer, weight in zip(model.layers, weights.values(), strict=True):
        layer.weight.copy_(torch.tensor(weight.val))
    return package, results(model, inputs)


def quantised(**settings):
    return cto.linear_quantize_weights, cto.OpLinearQuantizerConfig, settings


def palettised(**settings):
    return cto.palettize_weights, cto.OpPalettizerConfig, {"mode": "uniform"} | settings


PRUNED = cto.prune_weights, cto.OpMagnitudePrunerConfig, {"target_sparsity": 0.6}


def compressed16():
    steps = [quantised(), quantised(mode="linear", dtype="uint8", granularity="per_tensor")]
    return compressed(16, [*steps, palettised(nbits=2), palettised(nbits=6), PRUNED])


def compressed18():
    blocks = quantised(mode="linear", dtype="int4", granularity="per_block", block_size=4)
    groups = palettised(nbits=3, granularity="per_grouped_channel", group_size=4)
    return compressed(18, [quantised(), blocks, palettised(nbits=1), groups, PRUNED])


def assorted():
    inputs = {"x": torch.randn(2, 4, 5, 6), "k": torch.randint(4, (2, 3), dtype=torch.int32)}
    return simple(networks.Assorted(), [inputs], 17)


FIXTURES = [resnet, classifier, unet, vit, bert_fixed, bert_flexible, bert_flexible_half]
FIXTURES += [attention, compressed16, compressed18, assorted]


def write(make):
    torch.manual_seed(1)
    package, runs = make()
    path = FOLDER / f"{make.__name__}.mlpackage"
    shutil.rmtree(path, ignore_errors=True)
    package.save(path)
    (path / "executorch_debug_handle_mapping.json").unlink(missing_ok=True)
    arrays = {
        f"{number}.{side}.{name}": value.contiguous().numpy()
        for number, run in enumerate(runs)
        for side, values in run.items()
        for name, value in values.items()
    }
    save_file(arrays, path.with_suffix(".safetensors"))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for fixture in FIXTURES:
        if fixture.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            write(fixture)
