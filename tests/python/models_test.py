"""Models, layers, optimisers and the trainer, against the PyTorch results that C++ tests use."""

import gc
import tempfile
import unittest
import weakref
from pathlib import Path

import numpy as np
from harness import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import tegula as tg
from tegula import nn

LAYERS = load_file(ROOT / "tests/models/layers.safetensors")
RULES = load_file(ROOT / "tests/optimizers/pytorch.safetensors")


def entries(case, kind):
    prefix = f"{case}/{kind}/"
    return {name.removeprefix(prefix): x for name, x in LAYERS.items() if name.startswith(prefix)}


def layer_cases():
    def masked(layer, inputs):
        return [layer.attend(*inputs[:3], attention=inputs[3], key_padding=inputs[4])]

    def from_state(layer, inputs):
        outputs, state = layer.run(inputs[:1], nn.RecurrentState(*inputs[1:]))
        return [*outputs, *(x for x in state if x is not None)]

    shared = nn.Linear(3, 3)
    head = nn.Sequential(nn.Flatten(), nn.Linear(12, 3))
    block = {"feedforward": 6, "dropout": 0}
    return [
        ("linear", nn.Linear(5, 3)),
        ("linear_without_bias", nn.Linear(5, 3, bias=False)),
        ("flatten", nn.Flatten(1, 2)),
        ("activations", nn.Sequential(nn.GELU(), nn.Tanh(), nn.Sigmoid())),
        ("softmaxes", nn.Sequential([nn.Softmax(0), nn.LogSoftmax()])),
        ("shared", nn.Sequential(shared, nn.ReLU(), shared)),
        ("embedding", nn.Embedding(6, 3)),
        ("layer_norm_of_planes", nn.LayerNorm([3, 4], eps=0.1, bias=False)),
        ("rms_norm", nn.RMSNorm(5)),
        ("sparse_affine", nn.SparseAffine(7, 4)),
        ("crelu", nn.CReLU()),
        ("screlu", nn.SCReLU()),
        ("sqrrelu", nn.SqrReLU()),
        ("pairwise_multiply", nn.PairwiseMultiply()),
        ("select_bucket", nn.SelectBucket(3)),
        ("conv1d", nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2)),
        (
            "conv2d",
            nn.Conv2d(
                4, 2, (3, 2), stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2, bias=False
            ),
        ),
        ("max_pool1d", nn.MaxPool1d(3, stride=2, padding=1)),
        ("avg_pool1d", nn.AvgPool1d(2, ceil_mode=True)),
        ("avg_pool2d", nn.AvgPool2d(3, stride=(1, 2), padding=1)),
        ("batch_norm", nn.BatchNorm(3, momentum=0.3)),
        ("batch_norm_plain", nn.BatchNorm(2, eps=0.1, affine=False)),
        (
            "cnn",
            nn.Sequential(
                nn.Conv2d(1, 3, 3, padding=1), nn.BatchNorm(3), nn.ReLU(), nn.MaxPool2d(2), head
            ),
        ),
        ("attention", nn.MultiheadAttention(4, 2)),
        ("attention_bool_masks", nn.MultiheadAttention(4, 2, bias=False), masked),
        ("transformer", nn.TransformerBlock(4, 2, **block)),
        (
            "transformer_causal",
            nn.TransformerBlock(4, 2, activation=nn.GELU(), norm_first=True, **block),
            lambda layer, inputs: [layer.attend(inputs[0], key_padding=inputs[1], causal=True)],
        ),
        ("lstm", nn.LSTM(2, 3)),
        ("lstm_deep", nn.LSTM(3, 2, layers=2, bidirectional=True), from_state),
        ("gru_deep", nn.GRU(3, 2, layers=2, bidirectional=True), from_state),
    ]


class Net(nn.Model):
    def __init__(self):
        self.blocks = [nn.Linear(3, 8), nn.Dropout(0.1)]
        self.heads = {"main": nn.Linear(8, 2)}
        self.scale = nn.Parameter(lambda seed: tg.uniform([2], seed, 1, 2, "float32"))
        self.calls = nn.Parameter(0, trains=False)

    def process(self, x):
        self.graph.write(self.calls, self.read(self.calls) + 1)
        hidden = self.blocks[1](tg.relu(self.blocks[0](x)))
        return self.heads["main"](hidden) * self.read(self.scale)


X = np.random.default_rng(1).normal(size=(32, 3)).astype(np.float32)
LABELS = (X[:, 0] > 0).astype(np.int64)


def trainer_of(model, loss=lambda net, batch: tg.cross_entropy(net(batch[0]), batch[1])):
    schedule = nn.warmup_schedule(2, nn.Schedule(lambda step: 0.99**step))
    return nn.Trainer(model, loss, nn.adam(0.05), schedule=schedule, max_norm=1, seed=1)


class Models(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_close(self, tensor, array):
        assert_allclose(tensor, array, 1e-4, 1e-5, equal_nan=False)

    def test_layers_have_pytorchs_outputs_gradients_and_buffers(self):
        for case, model, *run in layer_cases():
            with self.subTest(case):
                model.set_weights(entries(case, "state"))
                processor = nn.reify(model, mode="training")
                inputs = [tg.asarray(x) for _, x in sorted(entries(case, "input").items())]
                outputs = run[0](processor, inputs) if run else processor(inputs)
                loss = 0
                self.assertEqual(len(outputs), len(entries(case, "output")))
                for i, y in enumerate(outputs):
                    self.assert_close(y, entries(case, "output")[str(i)])
                    loss += tg.sum(tg.reshape(y, [-1]) * np.cos(np.arange(y.size) + i))
                if entries(case, "grad"):
                    processor.graph.backward(loss)
                for name, expected in entries(case, "grad").items():
                    self.assert_close(model.parameters()[name].gradient(), expected)
                for name, expected in entries(case, "after").items():
                    self.assert_close(model.weights()[name], expected)

    def test_a_subclass_names_its_members_as_pytorch_does(self):
        model = Net()
        names = "scale calls blocks.0.weight blocks.0.bias heads.main.weight heads.main.bias"
        self.assertEqual(list(model.parameters()), names.split())
        self.assertEqual(list(model.parameters(submodels=False)), ["scale", "calls"])
        self.assertEqual(list(model.models()), ["", "blocks.0", "blocks.1", "heads.main"])
        self.assertEqual(model.parameter_count(), 2 + 1 + 32 + 18)

        model.save_weights(self.folder / "w.safetensors")
        w = load_file(self.folder / "w.safetensors")
        hidden = np.maximum(X @ w["blocks.0.weight"].T + w["blocks.0.bias"], 0)
        expected = (hidden @ w["heads.main.weight"].T + w["heads.main.bias"]) * w["scale"]
        other = Net()
        other.load_weights(self.folder / "w.safetensors")
        for run in (other, tg.compile(model, [("x", [-1, 3], "float32")])):
            self.assert_close(run(X), expected)
        self.assertFalse(other.is_processor)

    def test_weights_can_be_tied_and_frozen(self):
        first, second = nn.Linear(2, 2), nn.Linear(2, 2, bias=False)
        second.weight = first.weight
        first.bias.trains = False
        processor = nn.reify(nn.Sequential(first, second), mode="training")
        processor(np.float32([1, 2]))
        self.assertEqual(list(processor.parameters()), ["0.weight", "0.bias"])
        self.assertEqual(processor.graph.parameters(), [first.weight])
        self.assertIsNone(second.bias)

    def test_a_sub_model_that_is_no_member_is_refused(self):
        hidden = nn.Linear(3, 3)

        class Sly(nn.Model):
            def forward(self, x):
                return hidden(x)

        self.assertRaisesRegex(tg.InputError, "not a processor", nn.Sequential(Sly()), X)

    def test_optimisers_have_pytorchs_results(self):
        def momentum(weight, state, gradient, step, rate):
            speed = 0.8 * state[0] + gradient
            return weight - rate * (gradient + 0.8 * speed), [speed]

        decayed = {"beta1": 0.8, "beta2": 0.9, "eps": 1e-2, "weight_decay": 0.1}
        for name, optimizer in {
            "sgd_momentum": nn.sgd(0.1, momentum=0.9, dampening=0.2, weight_decay=0.1),
            "sgd_nesterov": nn.Optimizer("own", 0.1, ["speed"], momentum),
            "adagrad_decayed": nn.adagrad(
                0.1, lr_decay=0.05, initial_accumulator_value=0.3, weight_decay=0.1
            ),
            "rmsprop_centered": nn.rmsprop(
                0.1, alpha=0.9, momentum=0.5, centered=True, weight_decay=0.1
            ),
            "adam_decayed": nn.adam(0.1, **decayed),
            "radam_decayed": nn.radam(0.1, **decayed),
            "adamw": nn.adamw(0.1),
            "adamw_bullet": nn.adamw(0.1, bullet=True),
            "ranger_decayed": nn.ranger(0.1, weight_decay=0.1, alpha=0.8, k=3),
        }.items():
            model = nn.Model()
            model.w = nn.Parameter(RULES["weight"])
            for noise in RULES["noise"]:
                model.zero_gradients()
                model.w.add_gradient(noise + model.w.value())
                optimizer.step(model)
            assert_allclose(model.w.value(), RULES[f"optimizer.{name}"], 1e-9, err_msg=name)
        pair = [RULES["noise"][0], RULES["noise"][1, 0]]
        assert_allclose(
            nn.clip_gradients(pair, max_norm=1.5, max_value=0.75)[1], RULES["clipped.1"]
        )

    def test_schedules_have_pytorchs_rates(self):
        phases = [(nn.constant_schedule(0.5), 2), (nn.exponential_schedule(0.8), 3)]
        for name, schedule in {
            "linear": nn.linear_schedule(7, start_factor=0.9, end_factor=0.2),
            "warmup": nn.warmup_schedule(4, nn.cosine_schedule(6)),
            "sequence": nn.sequence_schedule([*phases, (nn.step_schedule(2), 0)]),
        }.items():
            rates = [schedule.rate(step, 0.1) for step in range(10)]
            assert_allclose(rates, RULES[f"schedule.{name}"], err_msg=name)

    def test_a_trainer_learns_and_resumes_from_a_checkpoint_with_the_same_bits(self):
        model, other = Net(), Net()
        model.initialize(1)
        trainer, resumed = trainer_of(model), trainer_of(other)
        gc.collect()
        for _ in range(30):
            trainer.step([X, LABELS])
        with tg.Checkpoints(self.folder) as checkpoints:
            checkpoints.save(trainer.state())
        with tg.Checkpoints(self.folder, resume=True) as checkpoints:
            resumed.restore(checkpoints.restore())
        for each in (trainer, resumed):
            each.step([X, LABELS])
            self.assertEqual((each.steps, each.learning_rate), (31, 0.05 * 0.99**29))
        assert_array_equal(model.dump_parameters(), other.dump_parameters())
        self.assertEqual(int(other.calls.value()), 31)
        self.assertGreater(np.mean(np.argmax(model(X), axis=1) == LABELS), 0.9)

    def test_a_cycle_through_a_trainers_loss_is_collected(self):
        def make():
            holder = nn.Model()
            holder.trainer = trainer_of(Net(), lambda net, batch: holder)
            return weakref.ref(holder)

        reference = make()
        gc.collect()
        self.assertIsNone(reference())
