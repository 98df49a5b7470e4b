"""What an ONNX file may hold."""

import models
import numpy as np
import onnx
from importing import ImportTest
from models import adding, external, model, node, port
from onnx import TensorProto, helper, numpy_helper

X = np.float32([1, -2, 3])
TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"


class ReaderTest(ImportTest):
    def test_tensors_of_every_type_are_read_raw_and_from_their_own_fields(self):
        expected, constants = {}, {}
        for dtype in map(np.dtype, TYPES.split()):
            limits = {"b": None, "f": np.finfo}.get(dtype.kind, np.iinfo)
            ends = [limits(dtype).min, limits(dtype).max] if limits else [False, True]
            for repeats in (1, 40):
                values = np.array([*ends, 1] * repeats, dtype).reshape(-1, 3)
                code = helper.np_dtype_to_tensor_dtype(dtype)
                raw, typed = f"raw_{dtype}_{repeats}", f"typed_{dtype}_{repeats}"
                constants[raw] = numpy_helper.from_array(values, raw)
                constants[typed] = helper.make_tensor(typed, code, values.shape, values)
                expected |= {raw: values, typed: values}
        outputs = [port(name, dtype=values.dtype) for name, values in expected.items()]
        results = self.infer(model([], [], outputs, constants), {})
        self.assertEqual(results.keys(), expected.keys())
        for name, values in expected.items():
            with self.subTest(name):
                self.assert_same(results[name], values)

    def test_constant_nodes_and_sparse_tensors_have_their_values(self):
        half = helper.make_tensor("", TensorProto.BFLOAT16, [2], [1.5, -3])
        by_axes = models.sparse("", np.float32([5, 6]), [[0, 1], [1, 2]], [2, 3])
        cases = {
            "a": ({"value_float": 0.5}, np.float32(0.5)),
            "b": ({"value_floats": [0.5, 2.0]}, np.float32([0.5, 2])),
            "c": ({"value_int": -(2**63)}, np.int64(-(2**63))),
            "d": ({"value_ints": [3, 4]}, np.int64([3, 4])),
            "e": ({"value": numpy_helper.from_array(np.zeros((0, 2)))}, np.zeros((0, 2))),
            "f": ({"sparse_value": by_axes}, np.float32([[0, 5, 0], [0, 0, 6]])),
        }
        nodes = [node("Constant", "", name, **case[0]) for name, case in cases.items()]
        nodes += [node("Constant", "", "half", value=half), node("Cast", "half", "g", to=1)]
        outputs = [onnx.ValueInfoProto(name=name) for name in "abcdefg"]
        results = self.infer(model(nodes, [], outputs), {})
        for name, (_, expected) in cases.items():
            self.assert_same(results[name], expected)
        self.assert_same(results["g"], np.float32([1.5, -3]))

    def test_external_data_is_read_as_onnx_writes_it_on_two_ranks(self):
        x = np.random.default_rng(1).random((5, 2, 3), "float32")
        for one_file in (True, False):
            path = self.folder / f"{one_file}" / "m.onnx"
            path.parent.mkdir()
            options = {"all_tensors_to_one_file": one_file, "size_threshold": 0}
            onnx.save(models.network(300), path, save_as_external_data=True, **options)
            self.assertLess(path.stat().st_size, 1500)
            y = self.infer(path, {"x": x}, "--local-ranks", 2, "--tile", 100)["y"]
            self.assert_close(y, models.network_result(x, 300))

    def test_a_weight_may_lie_past_four_gibibytes(self):
        weight = np.arange(1000, dtype="float32")
        with (self.folder / "big").open("wb") as file:
            file.seek(2**32 + 3)
            file.write(weight.tobytes())
        made = adding(external("w", [1000], "big", offset=2**32 + 3), [1000])
        self.assert_same(self.infer(made, {"x": weight})["y"], 2 * weight)

    def test_links_to_blobs_are_followed_as_in_hugging_faces_cache(self):
        self.write(adding(external("w", [3], "m.onnx_data")), "blobs/aa")
        self.write(X.tobytes(), "blobs/bb")
        snapshot = self.folder / "snapshots/1/onnx"
        snapshot.mkdir(parents=True)
        (snapshot / "m.onnx").symlink_to("../../../blobs/aa")
        (snapshot / "m.onnx_data").symlink_to("../../../blobs/bb")
        self.assert_same(self.infer(snapshot / "m.onnx", {"x": X})["y"], 2 * X)

    def test_a_link_to_the_model_alone_finds_its_data(self):
        self.write(adding(external("w", [3], "./sub/../sub/data")), "home/m.onnx")
        self.write(X.tobytes(), "home/sub/data")
        (self.folder / "link.onnx").symlink_to("home/m.onnx")
        self.assert_same(self.infer("link.onnx", {"x": X})["y"], 2 * X)

    def test_nodes_may_come_in_any_order(self):
        made = models.network()
        made.graph.node.reverse()
        x = np.ones((2, 2, 3), "float32")
        self.assert_close(self.infer(made, {"x": x})["y"], models.network_result(x))

    def test_an_initialiser_that_is_also_an_input_is_a_constant_as_in_old_files(self):
        made = adding(X)
        made.graph.input.append(port("w", [3]))
        made.ir_version, made.opset_import[0].version = 3, 7
        self.assert_same(self.infer(made, {"x": X})["y"], 2 * X)

    def test_names_may_hold_any_bytes_and_survive_a_package_and_a_dump(self):
        names = ["if", "matmul", "a\nb", 'q"\\', "\0", "é", "?é", "1", "variable:x", "__metadata__"]
        constants = {name: np.full(70, 2**i, "float32") for i, name in enumerate(names)}
        made = model(
            [node("Sum", ["in put\n", "BAD", *names], ["out/0"], name="x\n# y\r")],
            [port("in put\n", [70])],
            [port("out/0", [70])],
            constants | {"BAD": np.zeros(70, "float32")},
        )
        self.write(made.SerializeToString().replace(b"BAD", b"\xff\xfe\x80"))
        self.tegula("compile", "m.onnx", "-o", "m.tgpkg")
        self.tegula("compile", "m.onnx", "-o", "m.tg")
        for path in ("m.onnx", "m.tgpkg", "m.tg"):
            y = self.infer(path, {"in put\n": np.ones(70, "float32")})["out_0"]
            self.assert_same(y, np.full(70, 1024, "float32"))

    def test_an_input_may_be_an_output_or_go_unused(self):
        made = model([], [port("x", ["n"]), port("unused", [])], [port("x", ["n"])] * 2)
        self.assert_same(self.infer(made, {"x": X, "unused": np.float32(1)})["x"], X)

    def test_shapes_that_are_not_declared_are_found(self):
        made = model([node("Neg", "x", "y")], [port("x")], [onnx.ValueInfoProto(name="y")])
        self.assertIn("--shape", self.refusal(made, {"x": X}))
        self.assert_same(self.infer(made, {"x": X}, "--shape", "x=5")["y"], -X)

    def test_a_branch_is_chosen_by_shapes(self):
        self.assert_same(self.infer(models.choosing(), {"x": X})["y"], 2 * X)
        self.assert_same(self.infer(models.choosing(), {"x": X[:2]})["y"], X[:2] - 10)

    def test_branches_nest_and_follow_an_input(self):
        def branch(nodes, output):
            return models.graph(nodes, [], [port(output)])

        ways = branch([node("Neg", "x", "t")], "t"), branch([node("Abs", "x", "t")], "t")
        inner = node("If", "b", "u", then_branch=ways[0], else_branch=ways[1])
        outer = node("If", "a", "y", then_branch=branch([inner], "u"), else_branch=branch([], "x"))
        inputs = [port("x", [3]), port("a", [], "bool"), port("b", [1], "bool")]
        made = model([outer], inputs, [port("y", [3])])
        for a, b, expected in ((True, True, -X), (True, False, abs(X)), (False, True, X)):
            y = self.infer(made, {"x": X, "a": np.array(a), "b": np.array([b])})["y"]
            self.assert_same(y, expected)

    def test_functions_are_written_out_with_their_attributes(self):
        results = self.infer(models.calling(), {"x": X})
        self.assert_same(results["y"], np.float32([1, 6.75, 3]))
        self.assert_same(results["z"], X)

    def test_thousands_of_nodes_load_from_a_file_and_from_a_package(self):
        count = 1500
        nodes, constants = [], {"shape": [-1]}
        for i in range(count):
            nodes += [
                node("Add", f"v{i} c{i}", f"s{i}"),
                node("Reshape", f"s{i} shape", f"v{i + 1}"),
            ]
            constants[f"c{i}"] = np.float32(i)
        self.write(model(nodes, [port("v0", ["n"])], [port(f"v{count}", ["n"])], constants))
        self.tegula("compile", "m.onnx", "-o", "m.tgpkg")
        for path in ("m.onnx", "m.tgpkg"):
            self.assert_same(self.infer(path, {"v0": X})[f"v{count}"], X + sum(range(count)))
