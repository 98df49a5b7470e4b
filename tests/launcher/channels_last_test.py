"""Convolution and pooling in executables tuned for inference, against their definitions."""

import json
from collections import Counter

import numpy as np
from harness import CommandTest


def pair(setting):
    return (setting, setting) if isinstance(setting, int) else setting


def windows(x, size, stride, padding, dilation=1, filler=0.0):
    """Gives (batch, channels, rows, columns, taps down, taps across)."""
    (down, across), (high, wide) = pair(stride), pair(dilation)
    margins = [(0, 0), (0, 0), *[(p, p) for p in pair(padding)]]
    span = [(taps - 1) * step + 1 for taps, step in zip(pair(size), (high, wide), strict=True)]
    padded = np.pad(x.astype(np.float64), margins, constant_values=filler)
    all_windows = np.lib.stride_tricks.sliding_window_view(padded, span, (2, 3))
    return all_windows[:, :, ::down, ::across, ::high, ::wide]


def conv2d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    taps = windows(x, weight.shape[2:], stride, padding, dilation)
    parts = zip(np.split(taps, groups, 1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.einsum("ncijrs,kcrs->nkij", *part) for part in parts], 1)
    return y if bias is None else y + bias[:, None, None]


# What the jobs call, in NumPy.
DEFINITIONS = {
    "conv2d": conv2d,
    "conv1d": lambda x, w, stride, padding: conv2d(
        x[:, :, None], w[:, :, None], None, (1, stride), (0, padding)
    )[:, :, 0],
    "max_pool2d": lambda x, size, stride, padding=0, dilation=1: windows(
        x, size, stride, padding, dilation, -np.inf
    ).max((4, 5)),
    "avg_pool2d": lambda x, size, stride, padding=0, count_include_pad=True: np.nanmean(
        windows(x, size, stride, padding, 1, 0.0 if count_include_pad else np.nan), (4, 5)
    ),
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
} | {name: getattr(np, name) for name in ("clip", "mean", "where", "minimum", "concat")}


class Network:
    """Statements that are both a job and NumPy. Each gives a target, unless it is hidden."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.feeds, self.constants, self.statements = {}, {}, {}

    def feed(self, *shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = self.random.normal(size=shape).astype(np.float32)
        return name

    def constant(self, *shape):
        name = f"c{len(self.constants)}"
        values = self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        self.constants[name] = values.astype(np.float32)
        return name

    def add(self, expression, hidden=False):
        name = f"{'h' if hidden else 'y'}{len(self.statements)}"
        self.statements[name] = expression
        return name

    def conv(self, x, channels, filters, size=3, groups=1, **settings):
        weight = self.constant(filters, channels // groups, *pair(size))
        settings = {"padding": [taps // 2 for taps in pair(size)], "groups": groups} | settings
        listed = ", ".join(f"{name}={value}" for name, value in settings.items())
        return f"conv2d({x}, {weight}, {self.constant(filters)}, {listed})"

    def job(self):
        lines = ["tune_for_inference()"]
        for name, x in self.feeds.items():
            lines.append(f'{name} = feed("{name}", {list(x.shape)}, dtype="float32")')
        lines += [f'{name} = load("constants.npz", name="{name}")' for name in self.constants]
        lines += [f"{name} = {text}" for name, text in self.statements.items()]
        lines += [f'target("{name}", {name})' for name in self.statements if name[0] == "y"]
        return "\n".join(lines) + "\n"

    def expected(self):
        values = DEFINITIONS | self.feeds | self.constants
        with np.errstate(all="ignore"):
            for name, text in self.statements.items():
                values[name] = eval(text, values)
        return {name: values[name] for name in self.statements if name[0] == "y"}


def residual_network(batch=5):
    net = Network()
    x = net.feed(batch, 3, 45, 38)
    x = net.add(f"max_pool2d(relu({net.conv(x, 3, 32, 7, stride=2)}), 3, 2, 1)", hidden=True)
    inner = f"relu({net.conv(x, 32, 32)})"
    x = net.add(f"relu({net.conv(inner, 32, 32)} + {x})", hidden=True)
    inner = f"relu({net.conv(x, 32, 40, stride=2)})"
    x = net.add(f"relu({net.conv(inner, 40, 40)} + {net.conv(x, 32, 40, 1, stride=2)})", True)
    inner = f"clip({net.conv(x, 40, 72, 1)}, 0, 6)"
    inner = f"clip({net.conv(inner, 72, 72, groups=72)}, 0, 6)"
    x = f"concat([{x}, {x} + {net.conv(inner, 72, 40, 1)}], axis=1)"
    net.add(f"mean({net.conv(x, 80, 16, 1)}, axis=(2, 3))")
    return net


class ChannelsLast(CommandTest):
    def infer(self, net, *options, ranks=None):
        (self.folder / "net.tg").write_text(net.job())
        np.savez(self.folder / "constants.npz", **net.constants)
        np.savez(self.folder / "feeds.npz", **net.feeds)
        inputs = [f"--input={name}=feeds.npz" for name in net.feeds]
        self.tegula("infer", "net.tg", *inputs, "--output-dir", "out", *options, ranks=ranks)
        return {path.stem: np.load(path) for path in (self.folder / "out").glob("*.npy")}

    def check(self, net, tiles=(None, 3)):
        expected = net.expected()
        for tile in tiles:
            results = self.infer(net, *(["--tile", tile] if tile else []))
            for name, wanted in expected.items():
                with self.subTest(net.statements[name], tile=tile):
                    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                    np.testing.assert_allclose(
                        results[name].astype(wanted.dtype), wanted, 0, 1e-5 * largest, strict=True
                    )

    def test_convolutions_of_any_window_and_groups_follow_the_definition(self):
        net = Network()
        for case in range(48):
            size, stride, padding, dilation = (
                net.random.integers(least, most, 2).tolist()
                for least, most in ((1, 5), (1, 4), (0, 4), (1, 3))
            )
            some = [int(count) for count in net.random.integers((1, 8, 16), (20, 50, 50))]
            groups, channels, filters = [
                (1, some[0], some[1]),
                (3, 3 * some[0], 3 * (8 + some[1] % 20)),
                (some[2], some[2], some[2]),
                (1 + case % 3, (1 + case % 3) * some[0], (1 + case % 3) * (1 + some[1] % 9)),
            ][case % 4]
            least = np.maximum(1, (np.array(size) - 1) * dilation + 1 - 2 * np.array(padding))
            x = net.feed(1 + case % 3, channels, *(least + net.random.integers(0, 7, 2)).tolist())
            settings = {"stride": stride, "padding": padding, "dilation": dilation}
            net.add(net.conv(x, channels, filters, size, groups, **settings))
        net.add(f"conv1d({net.feed(3, 5, 41)}, {net.constant(17, 5, 4)}, stride=2, padding=3)")
        self.check(net)

    def test_winograd_takes_ragged_squares_channels_and_any_padding(self):
        net = Network()
        for case, (height, width) in enumerate([(6, 2), (7, 7), (8, 12), (13, 10), (31, 22)] * 2):
            channels, filters = [(16, 16), (19, 33), (40, 21), (64, 48)][case % 4]
            x = net.feed(1 + case % 3, channels, height, width)
            net.add(net.conv(x, channels, filters, padding=[case % 3, 1 + case % 4]))
        self.check(net, tiles=(None, 5))

    def test_an_infinity_or_a_nan_reaches_only_the_windows_that_hold_it(self):
        net = Network()
        for side in (6, 16):
            x = net.feed(4, 32, side, side)
            net.feeds[x][1, 3, 2, 2] = np.inf
            net.feeds[x][2, 31, -1, 0] = np.nan
            net.add(net.conv(x, 32, 32))
            net.add(f"relu({net.conv(x, 32, 32)} + {x})")
            net.add(f"clip({net.conv(x, 32, 32, groups=32)}, -1, 1)")
            net.add(f"max_pool2d({x}, 3, 2, 1)")
        self.check(net)

    def test_pooling_follows_the_definition(self):
        net = Network()
        for channels, size, stride, padding in [(16, 2, 2, 0), (21, 3, 2, 1), (50, [2, 5], 1, 1)]:
            x = net.feed(3, channels, 9, 11)
            net.add(f"max_pool2d({x} - 9, {size}, {stride}, {padding}, dilation=[1, 2])")
            net.add(f"avg_pool2d({x}, {size}, {stride}, {padding})")
            net.add(f"avg_pool2d({x}, {size}, {stride}, {padding}, count_include_pad=False)")
        self.check(net, tiles=(None, 1))

    def test_whatever_follows_a_convolution_gets_the_right_values(self):
        net = Network()
        x = net.feed(3, 20, 6, 5)
        for text in [
            "relu(relu({y}) + {x})",
            "relu(minimum({y}, -0.25))",
            "{y} + {y}",
            "relu({y}) - {y}",
            "{y} + {other} + {other}",
            "relu({y} + " + net.constant(20, 1, 1) + ") * " + net.constant(5),
            "{y} * sigmoid({y})",
            "{y} * sigmoid(mean({y}, axis=(2, 3), keepdims=True))",
            "where({y} > 0, {y}, 0.1 * {y})",
            "concat([relu({y}), {other}], axis=1)",
            "concat([{y}[:, 3:, ::-2], {other}[:, :17, 1::2, 1:3]], axis=3)",
            "max_pool2d(concat([{y}, {other}, {x}], axis=1), 2, 1)",
            "{y} + " + net.constant(2, 1, 1, 1, 1),
        ]:
            y, other = (net.add(net.conv(x, 20, 20, size), hidden=True) for size in (1, 3))
            net.add(text.format(x=x, y=y, other=other))
        net.add(f"relu({net.add(net.conv(x, 20, 20))})")
        self.check(net)

    def test_a_sample_too_large_for_a_tile_goes_in_bands(self):
        net = Network()
        wide = net.add(f"relu({net.conv(net.feed(1, 1, 520, 510), 1, 16, 1)})", hidden=True)
        net.add(f"max_pool2d({wide}, 5, 4, 2)")
        self.check(net, tiles=(None,))

    def test_a_network_moves_its_channels_only_at_its_ends_and_has_no_other_passes(self):
        self.infer(residual_network(batch=1), "--trace", "trace.json")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        ops = Counter(event["args"]["op"] for event in events if event.get("cat") == "task")
        wanted = {"band_convolution": 10, "channels_last": 1, "channels_first": 1, "elementwise": 0}
        self.assertEqual({op: ops[op] for op in wanted}, wanted)

    def test_a_network_has_the_same_bits_however_it_is_run(self):
        net = residual_network()
        self.check(net, tiles=(4, None))
        ((name, usual),) = self.infer(net).items()
        for options, ranks in [
            (["--threads", 2, "--memory", "64MiB"], None),
            (["--disable-passes", "all"], None),
            ([], 3),
        ]:
            self.assertEqual(
                self.infer(net, *options, ranks=ranks)[name].tobytes(), usual.tobytes()
            )
