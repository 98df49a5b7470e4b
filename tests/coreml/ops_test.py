"""Ops and settings that no PyTorch model leads to, against NumPy and coremltools' definitions."""

import numpy as np
from packages import CODES, Program, field, write_package
from running import PackageTest

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(2, 4, 3, 6)).astype("f4")
PLACES = np.array([[2, 0], [1, 1]], "i4")
CHANNELS = np.array([0.5, 1, 2, 3], "f4")


class Ops(PackageTest):
    def setUp(self):
        super().setUp()
        self.program = Program()
        self.x = self.program.input("x", X.shape)
        self.expected = {}

    def case(self, kind, expected, **arguments):
        name = self.program.op(kind, f"{kind}_{len(self.expected)}", **arguments)
        self.expected[name] = np.asarray(expected, "f8")

    def check(self):
        model = write_package(self.folder / "m.mlpackage", self.program.model(*self.expected))
        results = self.outputs(model, {"x": X})
        self.assert_close(results, self.expected)
        for name, value in results.items():
            self.assertIn(value.dtype.name, CODES, name)

    def test_activations(self):
        case, x, wide = self.case, self.x, CHANNELS[:, None, None]
        curve = np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))
        case("gelu", X * (1 + curve) / 2, x=x, mode="TANH_APPROXIMATION")
        case("gelu", X / (1 + np.exp(-1.702 * X)), x=x, mode="SIGMOID_APPROXIMATION")
        case("clamped_relu", np.minimum(np.maximum(X, X / 4), 1), x=x, alpha=0.25, beta=1.0)
        case("linear_activation", 2 * X + 3, x=x, alpha=2.0, beta=3.0)
        case("scaled_tanh", 2 * np.tanh(3 * X), x=x, alpha=2.0, beta=3.0)
        soft = wide * np.log1p(np.exp(X / wide))
        case("softplus_parametric", soft, x=x, alpha=CHANNELS, beta=1 / CHANNELS)
        case("softsign", X / (1 + abs(X)), x=x)
        case("relu6", [0, 2, 6], x=[-1.0, 2.0, 7.0])
        case("threshold", np.maximum(X, 0.5), x=x, alpha=0.5)
        case("thresholded_relu", [0, 1, 2], x=[0.5, 1.0, 2.0], alpha=1.0)
        case("inverse", 1 / (X + 9), x=x, epsilon=9.0)
        case("identity", X, x=x)
        case("mod", [1, 2], x=[7, 5], y=3)
        case("real_div", [2, 1], x=[7, 5], y=3)
        self.check()

    def test_norms_products_and_reductions(self):
        case, x, wide = self.case, self.x, CHANNELS[:, None, None]
        centred = (X - X.mean(1, keepdims=True)) / np.sqrt(X.var(1, keepdims=True) + 1e-5)
        case("layer_norm", centred * wide + wide, x=x, axes=[1], gamma=CHANNELS, beta=CHANNELS)
        case("l2_norm", X / np.sqrt((X**2).sum((1, 2, 3), keepdims=True) + 2), x=x, epsilon=2.0)
        squares = np.pad(X**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
        near = (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]) / 3
        case("local_response_norm", X / (1 + near) ** 0.75, x=x, size=3, alpha=1.0)
        case("l2_pool", np.linalg.norm(X, axis=2, keepdims=True), x=x, kernel_sizes=[3, 1])
        case("matmul", X.mT @ X, x=x, y=x, transpose_x=True)
        case("linear", X @ X[0, 0].T, x=x, weight=X[0, 0])
        case("einsum", X @ X.mT, values=(x, x), equation="abij,abkj->abik")
        case("reduce_l1_norm", abs(X).sum(), x=x)
        case("reduce_log_sum", np.log(6.5), x=CHANNELS)
        case("reduce_prod", X.prod(2, keepdims=True), x=x, axes=[2], keep_dims=True)
        case("reduce_sum_square", [4, 2], x=PLACES, axes=[-1])
        case("cumsum", [6, 5, 3, 0], x=CHANNELS, exclusive=True, reverse=True)
        self.check()

    def test_margins_of_convolutions(self):
        case, line, taps = self.case, [[[1.0, 2, 3]]], [[[1.0, 10]]]
        case("conv", [[[10, 21, 32]]], x=line, weight=taps, pad_type="same_lower")
        case("conv", [[[21, 32]]], x=line, weight=taps, pad_type="valid", pad=[5, 5])
        grown = {"x": line, "weight": taps, "strides": [2], "output_shape": [1, 1, 7]}
        case("conv_transpose", [[[1, 10, 2, 20, 3, 30, 0]]], **grown)
        case("conv_transpose", [[[1, 12, 23]]], x=line, weight=taps, pad_type="same")
        self.check()

    def test_shapes(self):
        case, x = self.case, self.x
        case("reshape", X.reshape(1, 1, 8, 3, 6), x=x, shape=[0, 1, -1, 0, 0])
        case("expand_dims", X[None, ..., None], x=x, axes=[-1, 0])
        case("squeeze", [1, 2], x=[[1, 2]], axes=[0, 1])
        case("flatten2d", X.reshape(8, 18), x=x, axis=-2)
        case("concat", [1, 3, 2, 4], values=([1, 2], [3, 4]), axis=0, interleave=True)
        case("range_1d", [1, 3], start=1, end=5, step=2)
        case("range_1d", [0.5, 1], start=0.5, end=1.5, step=0.5)
        case("fill_like", np.full(X.shape, 7), ref_tensor=x, value=7)
        case("band_part", np.triu(np.tril(X, 1)), x=x, lower=0, upper=1)
        blocks = X.reshape(2, 2, 2, 1, 3, 6).transpose(0, 3, 4, 1, 5, 2).reshape(2, 1, 6, 12)
        case("depth_to_space", blocks, x=x, block_size=2)
        case("space_to_depth", X, x=blocks, block_size=2)
        self.program.op("split", "front back", x=x, num_splits=2, axis=-1)
        self.expected |= {"front": X[..., :3], "back": X[..., 3:]}
        self.check()

    def test_indexing(self):
        case, x, rows = self.case, self.x, np.ones((3, 2), "f4")
        case("slice_by_size", X[1:, -2:, :2], x=x, begin=[1, -2, 0, 0], size=[-1, 2, 2, 6])
        turned = {"stride": [-1], "begin_mask": [True], "end_mask": [True]}
        case("slice_by_index", CHANNELS[::-1], x=CHANNELS, begin=[0], end=[0], **turned)
        case("slice_update", [0.5, 8, 9, 3], x=CHANNELS, update=[8.0, 9.0], begin=[1], end=[3])
        case("sliding_windows", [[0.5, 1], [2, 3]], x=CHANNELS, axis=0, size=2, stride=2)
        own = [X[i][:, PLACES[i]] for i in range(2)]
        case("gather", own, x=x, indices=PLACES, axis=2, batch_dims=1)
        updates = {"data": rows, "updates": [[2.0, 4], [8, 16]]}
        case("scatter", [[9, 17], [1, 1], [3, 5]], indices=[2, 0], **updates)
        case("scatter", [[-9, -19], [1, 1], [1, 1]], indices=[0, 0], mode="sub", **updates)
        case(
            "scatter_along_axis",
            [[1, 4], [8, 16], [2, 1]],
            indices=PLACES,
            mode="update",
            **updates,
        )
        case(
            "scatter_nd",
            [[1, 1], [1, 0.25], [0.5, 1]],
            data=rows,
            indices=PLACES,
            updates=[2.0, 4],
            mode="div",
        )
        self.check()

    def test_sampling_modes_give_the_points_that_coremltools_documents(self):
        case, line = self.case, [[[0.0, 1.0]]]
        for mode, points in {
            "DEFAULT": [0, 0.4, 0.8, 1, 1],
            "STRICT_ALIGN_CORNERS": [0, 0.25, 0.5, 0.75, 1],
            "OFFSET_CORNERS": [0.1, 0.3, 0.5, 0.7, 0.9],
            "UNALIGN_CORNERS": [0, 0.1, 0.5, 0.9, 1],
            "ALIGN_CORNERS": [0.5],
        }.items():
            width = len(points)
            case("resize_bilinear", [[points]], x=line, target_size_width=width, sampling_mode=mode)
        case("resize", [[[0, 0.4, 0.8, 1, 1]]], x=line, shape=[9, 0, 5], resized_dims=2)
        nearest = {"resized_dims": 1, "interpolation_mode": "NEAREST_NEIGHBOR"}
        case("resize", [[[0, 1, 1]]], x=line, shape=[3], **nearest)
        case(
            "resize_nearest_neighbor",
            [[[0, 1, 1]]],
            x=line,
            target_size_height=1,
            target_size_width=3,
        )
        corner = {"align_corners": False, "half_pixel_centers": False}
        case("upsample_bilinear", [[[0, 0.5, 1, 1]]], x=line, scale_factor_width=2, **corner)
        self.check()

    def test_compression(self):
        case, zero = self.case, np.array([1, 2], "i1")
        steps = {"scale": [0.5, 2.0], "zero_point": zero, "axis": 1}
        case("quantize", [[4, 127]], input=[[1.3, 999]], output_dtype="int8", **steps)
        case("dequantize", [[1.5, -10]], input=np.array([[4, -3]], "i1"), **steps)
        case("constexpr_cast", [1.5], source_val=np.array([1.5], "f2"), output_dtype="fp32")
        vectors = {"lut": [[[[1.0, 2], [3, 4]]]], "indices": np.array([[1, 0]], "u1")}
        case("constexpr_lut_to_dense", [[3, 1], [4, 2]], vector_axis=0, **vectors)
        self.check()

    def test_a_classifier_gives_labels_that_are_numbers(self):
        labels = [field(1, field(3, field(1, field(5, field(1, n))))) for n in (30, 20, 10)]
        classes = field(3, field(3, *labels))
        self.program.op("classify", "label all", probabilities=[[0.25, 0.75, 0]], classes=classes)
        model = write_package(self.folder / "m.mlpackage", self.program.model("label"))
        self.assert_close(self.outputs(model, {"x": X}), {"label": [20]})

    def test_the_default_function_runs_with_its_own_image_sizes(self):
        program = Program()
        image = program.input("x", (1, 1, None, None), "float16")
        sizes = field(21, field(1, field(1, 3), field(2, 2)))
        feature = field(2, field(1, "x"), field(3, field(4, field(3, 10), sizes)))
        description = field(20, field(1, "other"), feature) + field(21, "other")
        y = program.op("mul", "y", x=image, y=np.float16(2))
        model = program.model(y, description=description, function="other")
        write_package(self.folder / "m.mlpackage", model)
        pixels = np.arange(6, dtype="u1").reshape(1, 1, 2, 3)
        self.assert_close(self.outputs("m.mlpackage", {"x": pixels}), {"y": 2 * pixels})
        self.assertIn("(1, 1, 2, 3)", self.infer("m.mlpackage", {"x": pixels.mT}, status=2).stderr)
