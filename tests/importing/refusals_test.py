"""Models that are damaged, hostile or not supported."""

import models
import numpy as np
from importing import ImportTest
from models import adding, external, function, model, node, port
from onnx import TensorProto, helper

X = np.float32([1, -2, 3])


def from_x_to_y(nodes, **more):
    return model(nodes, [port("x", [3])], [port("y", [3])], **more)


class RefusalsTest(ImportTest):
    def assert_refused(self, made, *phrases, inputs=None):
        message = self.refusal(made, inputs or {"x": X})
        for phrase in ("m.onnx: ", *phrases):
            self.assertIn(phrase, message)

    def test_all_that_is_not_supported_comes_in_one_list_which_inspect_shows_too(self):
        body = models.graph([node("Inside", "i", "o")], [port("i")], [port("o")])
        made = from_x_to_y(
            [
                node("Strange", "x", "a"),
                node("Strange", "a", "b"),
                node("Attention", "b", "c", domain="com.microsoft"),
                node("Relu", "c", "d", leak=1),
                node("Relu", "d d", "e"),
                node("Loop", "e", "y", body=body),
                node("Constant", "", "text", value_string="text"),
            ]
        )
        lacks = [
            "Inside",
            "Loop",
            "Relu with 2 inputs",
            "Relu with the attribute 'leak'",
            "Strange",
            "com.microsoft.Attention",
            "the type string",
        ]
        self.assert_refused(made, ", ".join(lacks))
        listed = "".join(f"  {lack}\n" for lack in lacks)
        self.assertIn(f"not supported:\n{listed}", self.tegula("inspect", "m.onnx").stdout)

    def test_a_newer_opset_and_an_op_that_has_changed_since_are_named(self):
        self.assert_refused(from_x_to_y([node("Relu", "x", "y")], opset=22), "opset 22", "21")
        self.assert_refused(from_x_to_y([node("Gelu", "x", "y")], opset=9), "Gelu of opset 9")

    def test_a_file_that_is_cut_short_or_is_something_else_is_refused(self):
        whole = models.network().SerializeToString()
        without_opsets = models.network()
        without_opsets.ClearField("opset_import")
        for damaged in (whole[:2], whole[:100], whole[:-1], without_opsets, b"hello, world"):
            self.assert_refused(damaged, "truncated")
        self.assert_refused(b"", "empty")
        self.assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")
        self.assertIn("no such file", self.refusal("missing.onnx"))

    def test_cycles_and_names_that_are_defined_twice_or_never_are_refused(self):
        after = node("Relu", "b", "y", name="after")
        cases = {
            "cycle: node 'loop'": [after, node("Add", "x b", "b", name="loop")],
            "cycle": [node("Relu", "y", "a"), node("Relu", "a", "y")],
            "node 'after' (Relu) reads 'b', which nothing defines": [after],
            "'y' is defined twice": [node("Relu", "x", "y"), node("Abs", "x", "y")],
            "'x' is defined twice": [node("Constant", "", "x", value_int=1), node("Abs", "x", "y")],
            "nothing defines the output 'y'": [node("Relu", "x", "z")],
        }
        for phrase, nodes in cases.items():
            with self.subTest(phrase):
                self.assert_refused(from_x_to_y(nodes), phrase)

    def test_functions_cannot_recurse_or_multiply_without_bound(self):
        call = node("F0", "x", "y", domain="own")
        recursive = [function("F0", "x", "y", [call])]
        self.assert_refused(from_x_to_y([call], functions=recursive), "cycle")
        doubling = [function("F40", "x", "y", [node("Relu", "x", "y")])]
        for i in range(40):
            twice = [node(f"F{i + 1}", a, b, domain="own") for a, b in ("xt", "ty")]
            doubling.append(function(f"F{i}", "x", "y", twice))
        self.assert_refused(from_x_to_y([call], functions=doubling), "too large")

    def test_a_weight_must_lie_within_its_file(self):
        self.write(X.tobytes(), "data")
        cases = [
            (external("w", [3], "data", offset=1), "past the end of data"),
            (external("w", [2**40], "data"), "past the end of data"),
            (external("w", [3], "data", offset=2**63 - 1), "past the end of data"),
            (external("w", [3], "data", offset=-4), "no count of bytes"),
            (external("w", [3], "data", length=16), "takes 12 bytes"),
            (external("w", [3], "gone"), "no such file"),
            (external("w", [3], ""), "not the name of a file"),
        ]
        for tensor, phrase in cases:
            with self.subTest(phrase):
                self.assert_refused(adding(tensor), "the tensor 'w'", phrase)

    def test_no_path_may_leave_the_models_folder(self):
        self.write(X.tobytes(), "outside")
        self.write(X.tobytes(), "home2/data")
        (self.folder / "home").mkdir()
        (self.folder / "home/link").symlink_to("../outside")
        (self.folder / "home/up").symlink_to("..")
        ways = ["../outside", "a/../../outside", "../home2/data", "link", "up/outside"]
        for location in (*ways, self.folder / "outside"):
            with self.subTest(location):
                path = self.write(adding(external("w", [3], location)), "home/m.onnx")
                self.assert_refused(path, "leaves the model's folder")

    def test_absurd_sizes_are_refused_before_they_are_believed(self):
        for shape, phrase in (
            ([2**40], "but 12 are given"),
            ([2**62, 4], "too many elements"),
            ([-3], "negative"),
            ([1] * 99 + [3], "100 axes"),
        ):
            tensor = TensorProto(name="w", dims=shape, data_type=1, raw_data=X.tobytes())
            self.assert_refused(adding(tensor), "the tensor 'w'", phrase)
        self.assert_refused(adding(X, [2**62, 4]), "the input 'x'", "too many elements")
        filling = [node("ConstantOfShape", "s", "y")]
        self.assert_refused(from_x_to_y(filling, constants={"s": [2**50]}), "would take")
        made = from_x_to_y([node("Add", "x w", "y")])
        made.graph.sparse_initializer.append(models.sparse("w", np.float32([1]), [3], [3]))
        self.assert_refused(made, "index 3 is out of range")

    def test_an_error_names_the_file_the_node_and_the_op(self):
        self.assert_refused(adding(X[:2]), "m.onnx: node 'sum' (Add): ", "(3,)", "(2,)")
        inputs = {"x": X, "shape": np.int64([2, 2])}
        self.assert_refused(models.reshaping(), "node 'fold' (Reshape): ", inputs=inputs)

    def test_dimensions_with_one_symbol_must_agree(self):
        ports = [port("a", ["n"]), port("b", ["n"])], [port("y", ["n"])]
        made = model([node("Add", "a b", "y")], *ports)
        phrase = "axis 0 of 'b' must agree with axis 0 of 'a', as both are 'n', and so be 3, not 1"
        self.assert_refused(made, phrase, inputs={"a": X, "b": X[:1]})

    def test_an_output_must_have_its_declared_type(self):
        made = from_x_to_y([node("Cast", "x", "y", to=TensorProto.INT32)])
        self.assert_refused(made, "declared as float32, but is int32")
        made.graph.input[0].CopyFrom(helper.make_tensor_sequence_value_info("x", 1, [3]))
        self.assert_refused(made, "the type sequence")
