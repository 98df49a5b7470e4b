"""The small PyTorch models that make_fixtures.py converts."""

import torch
import torch.nn.functional as F
from torch import nn
from transformers import BertConfig, BertModel, ViTConfig, ViTModel


def normed(inputs, outputs, size, stride=1, groups=1):
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(normed(3, 4, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(normed(4, 6, 3, 2), nn.ReLU(), normed(6, 6, 3))
        self.shortcut = normed(4, 6, 1, 2)
        self.head = nn.Sequential(
            nn.BatchNorm2d(6), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 5)
        )

    def forward(self, x):
        x = self.stem(x)
        return {"logits": self.head(F.relu(self.block(x) + self.shortcut(x)))}


class MobileNet(nn.Module):
    """With the squeeze and excitation of EfficientNet."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(3, 4, 3, 2), nn.Hardswish())
        self.expand = nn.Sequential(
            normed(4, 8, 1), nn.ReLU6(), normed(8, 8, 5, groups=8), nn.SiLU()
        )
        self.excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.project = nn.Conv2d(8, 4, 2, padding="same")
        self.head = nn.Linear(4, 3)

    def forward(self, image):
        x = self.stem(image)
        wide = self.expand(x)
        x = x + self.project(wide * self.excite(wide))
        return {"probabilities": self.head(x.mean((2, 3))).softmax(1)}


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1, padding_mode="reflect"), nn.PReLU(4)
        )
        self.middle = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Conv2d(4, 4, 3, padding=2, dilation=2),
            nn.InstanceNorm2d(4, affine=True),
            nn.LeakyReLU(0.2),
        )
        self.up = nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1)
        self.head = nn.Conv2d(14, 2, 1)

    def forward(self, x):
        skip = self.down(x)
        low = self.middle(skip)
        nearest = F.interpolate(low, scale_factor=2.0)
        smooth = F.interpolate(low, scale_factor=2.0, mode="bilinear")
        return {"mask": self.head(torch.cat([skip, self.up(low), nearest, smooth], 1)).sigmoid()}


SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}


def encode(bert, ids, mask):
    """`bert(ids, mask)`, whose own way to make the mask coremltools cannot convert."""
    hidden = bert.embeddings(ids, torch.zeros_like(ids))
    bias = (1.0 - mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
    return bert.encoder(hidden, attention_mask=bias)[0]


class Bert(nn.Module):
    def __init__(self, attention):
        super().__init__()
        sizes = {"vocab_size": 30, "intermediate_size": 16, "max_position_embeddings": 16}
        self.bert = BertModel(BertConfig(**SMALL, **sizes, attn_implementation=attention))

    def forward(self, ids, mask):
        hidden = encode(self.bert, ids, mask)
        return {"hidden": hidden, "pooled": self.bert.pooler(hidden)}


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        config = ViTConfig(**SMALL, intermediate_size=16, image_size=8, patch_size=4)
        self.vit = ViTModel(config, add_pooling_layer=False)

    def forward(self, x):
        return {"hidden": self.vit(x, return_dict=False)[0]}


class Attention(nn.Module):
    """Without a scale of its own, which would make coremltools spell it out."""

    def forward(self, x):
        attend = F.scaled_dot_product_attention
        masked = attend(x, x.sin(), x.cos(), attn_mask=x[..., 0].unsqueeze(-2) > -1)
        return {"masked": masked, "causal": attend(x, x, x, is_causal=True)}


class Perceptron(nn.Module):
    """Each layer is compressed in another way."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(8, 8, bias=False) for _ in range(5))

    def forward(self, x):
        for layer in self.layers:
            x = x + layer(x)
        return {"y": x}


class Assorted(nn.Module):
    """What the networks leave out. `x` is (2, 4, 5, 6), and `k` is (2, 3) in [0, 4)."""

    def __init__(self):
        super().__init__()
        self.line = nn.Conv1d(4, 2, 3, stride=2, padding=1, groups=2)
        self.spread = nn.ConvTranspose2d(4, 2, (2, 3), (2, 1), (0, 1), groups=2, dilation=(1, 2))

    def forward(self, x, k):
        m = x[0, 0]
        u = torch.sigmoid(m)
        values, places = m.topk(2)
        left, right = m.split([2, 4], 1)
        one = x[:1, :1]
        functions = [torch.abs, torch.ceil, torch.floor, torch.round, torch.sign, torch.exp]
        functions += [torch.sin, torch.cos, torch.atan, torch.sinh, torch.cosh, torch.erf]
        functions += [torch.exp2, F.elu, F.softplus, F.softsign, F.hardtanh]
        positive = [torch.sqrt, torch.log, torch.rsqrt, torch.asin, torch.acos, torch.atanh]
        positive += [torch.tan]
        pairs = [torch.sub, torch.div, torch.maximum, torch.minimum]
        tests = [m < u, m <= 0, m > u, m >= 1, m.round() == 0, m.round() != 1]
        logic = [torch.logical_and, torch.logical_or, torch.logical_xor]
        tests += [f(tests[0], tests[3]) for f in logic] + [tests[1].logical_not()]
        reductions = [m.sum(1), m.amax(1), m.amin(1), m.logsumexp(1), m.norm(dim=1), m.var(1)]
        return {
            "unary": torch.stack([f(m) for f in functions] + [f(u) for f in positive]),
            "binary": torch.stack([f(m, u) for f in pairs] + [u**m, torch.where(m > 0, m, u)]),
            "tests": torch.stack([test.float() for test in tests]),
            "reduced": torch.stack(reductions),
            "positions": torch.cat([m.argmax(0), m.argmin(1), m[0].argsort()]),
            "largest": values,
            "places": places,
            "swapped": torch.cat([right, left.flip(0)], 1),
            "running": m.cumsum(1),
            "triangles": torch.stack([m.tril(), m.triu(1)]),
            "tiled": m[::2, 1:-1:3].repeat(2, 2),
            "picked": m.index_select(1, k[0].long()),
            "gathered": m[:2].gather(1, k.long()),
            "pairs": m[k[0].long(), k[1].long()],
            "hot": F.one_hot(k.long(), 4),
            "halves": (k - 2) // 2,
            "log_softmax": m.log_softmax(0),
            "product": torch.einsum("ij,kj->ik", m, u),
            "grouped": F.group_norm(x[:1, :, :2], 2),
            "line": self.line(x[:, :, 0]),
            "spread": self.spread(x[:1]),
            "max_ceil": F.max_pool2d(one, 2, ceil_mode=True),
            "mean_ceil": F.avg_pool2d(one, 3, 2, 1, ceil_mode=True),
            "mean_inside": F.avg_pool2d(one, 3, 2, 1, count_include_pad=False),
            "padded": F.pad(F.pad(one, (1, 2, 0, 1), mode="replicate"), (1, 0), value=3.0),
            "shuffled": F.pixel_shuffle(x[:1], 2),
            "unshuffled": F.pixel_unshuffle(x[:1, :2, :4], 2),
            "corners": F.interpolate(one, size=(7, 4), mode="bilinear", align_corners=True),
            "centres": F.interpolate(one, size=(7, 9), mode="bilinear"),
            "nearest": F.interpolate(one, size=(7, 9)),
        }
