"""Tiny networks with the layers of real ones, for PyTorch's two exporters."""

import torch
from torch import nn
from torch.nn import functional


class Convolutional(nn.Module):
    """A residual block and a MobileNet block, inside a U-Net."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"), nn.BatchNorm2d(4), nn.ReLU6()
        )
        self.down = nn.Sequential(nn.MaxPool2d(3, 2, 1), nn.Conv2d(4, 4, 3, padding=1, groups=4))
        self.squeeze = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(4, 4, 1), nn.Hardsigmoid())
        self.up = nn.Sequential(nn.ConvTranspose2d(4, 2, 3, 2, 1, 1), nn.GroupNorm(1, 2), nn.SiLU())
        self.shuffle = nn.Sequential(nn.PixelShuffle(2), nn.InstanceNorm2d(1), nn.PReLU())
        self.head = nn.Sequential(
            nn.Conv2d(15, 2, 2, padding="same"), nn.Hardswish(), nn.AvgPool2d(3, 2, ceil_mode=True)
        )

    @staticmethod
    def example(batch):
        return torch.randn(batch, 3, 8, 6)

    def forward(self, x):
        x = self.stem(x)
        low = self.down(x)
        low = low + low * self.squeeze(low)
        near = functional.interpolate(low, scale_factor=2)
        smooth = functional.interpolate(low, x.shape[2:], mode="bilinear", align_corners=True)
        return self.head(torch.cat([x, self.up(low), self.shuffle(low), near, smooth], 1))


class Transformer(nn.Module):
    """BERT's embeddings and encoder, ViT's class token, and then a causal block as in GPT-2."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(11, 8)
        self.places = nn.Embedding(9, 8)
        self.first = nn.Parameter(torch.randn(1, 1, 8))
        self.encoder = nn.TransformerEncoderLayer(8, 2, 12, activation="gelu", batch_first=True)
        self.norm = nn.LayerNorm(8)
        self.heads = nn.Linear(8, 24)

    @staticmethod
    def example(batch):
        return torch.randint(11, (batch, 5))

    def forward(self, x):
        h = self.words(x) + self.places((x != 0).long().cumsum(1))
        h = self.encoder(torch.cat([self.first.expand(x.shape[0], -1, -1), h], 1))
        parts = self.heads(self.norm(h)).split(8, 2)
        q, k, v = (part.unflatten(2, (2, 4)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        h = h + functional.gelu(mixed.transpose(1, 2).flatten(2), approximate="tanh")
        logits = torch.einsum("btc,wc->btw", h, self.words.weight)
        return torch.cat([logits[:, 0].log_softmax(1), logits[:, -1].topk(3).values], 1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(8, 3, batch_first=True)

    @staticmethod
    def example(batch):
        return torch.randn(batch, 5, 3)

    def forward(self, x):
        h, (_, cells) = self.lstm(x)
        h, last = self.gru(h)
        return torch.cat([h.flatten(1), last[0], cells[-1]], 1)


# With the opsets for the tracing exporter and for dynamo.
NETWORKS = [(Convolutional, 13, 18), (Transformer, 17, 21), (Recurrent, 11, 20)]
