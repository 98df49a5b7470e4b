"""What is no ML program, what is unsupported and what is damaged."""

import shutil

import numpy as np
from packages import (
    MODEL,
    WEIGHTS,
    Name,
    Program,
    blob,
    entry,
    field,
    manifest,
    tensor_type,
    weight_file,
    write_package,
)
from running import FIXTURES, PackageTest

ONES = np.ones(4, "f4")


class Refusals(PackageTest):
    def setUp(self):
        super().setUp()
        self.package = self.folder / "m.mlpackage"

    def assert_refused(self, *parts, source="m.mlpackage"):
        error = self.tegula(
            "compile", source, "-o", "m.tgpkg", "--memory", "64MiB", status=2
        ).stderr
        for part in (source, *parts):
            self.assertIn(part, error)
        self.assertFalse((self.folder / "m.tgpkg").exists())

    def write(self, kind, weights=b"", **arguments):
        program = Program()
        y = program.op(kind, "y", x=program.input("x", [4]), **arguments)
        write_package(self.package, program.model(y), weights)

    def test_other_kinds_of_model_are_told_how_to_convert(self):
        network = field(1, 4) + field(2, b"") + field(500, b"")
        (self.folder / "old.mlmodel").write_bytes(network)
        (self.folder / "built.mlmodelc").mkdir()
        write_package(self.package, network)
        for source in ("old.mlmodel", "built.mlmodelc", "m.mlpackage"):
            with self.subTest(source):
                self.assert_refused('convert_to="mlprogram"', source=source)
                self.assertIn("mlprogram", self.tegula("inspect", source, status=2).stderr)

    def test_a_package_must_be_a_folder_with_a_manifest(self):
        self.assert_refused("no such file")
        self.package.write_bytes(b"PK")
        self.assert_refused("unpack")
        self.package.unlink()
        self.package.mkdir()
        self.assert_refused("no Manifest.json")
        for text in ("", "[]", '{"rootModelIdentifier": "m", "itemInfoEntries": {}}', "[" * 99999):
            (self.package / "Manifest.json").write_text(text)
            self.assert_refused("Manifest.json is damaged")

    def test_all_that_is_unsupported_is_listed_at_once(self):
        program = Program("CoreML99")
        x = program.input("x", [4])
        program.inputs.append(entry(1, "cache", field(5, field(1, tensor_type(10, [4])))))
        x = program.op(
            "lstm", "a", x=x, initial_h=program.op("read_state", "h", input=Name("cache"))
        )
        x = program.op("relu", "b", x=program.op("non_zero", "c", x=x), slope=1.0)
        write_package(self.package, program.model(x))
        self.assert_refused("CoreML99", "lstm", "non_zero", "read_state", "slope", "'cache'")

    def test_truncated_files_are_refused(self):
        shutil.copytree(FIXTURES / "resnet.mlpackage", self.package)
        for name in (MODEL, WEIGHTS):
            whole = (self.package / name).read_bytes()
            for length in (0, 40, len(whole) // 2, len(whole) - 1):
                with self.subTest(name, length=length):
                    (self.package / name).write_bytes(whole[:length])
                    self.assert_refused(name, "truncated")
            (self.package / name).write_bytes(whole)

    def test_a_cycle_and_an_unknown_name_are_refused(self):
        self.write("add", y=Name("y"))
        self.assert_refused("cycle")
        self.write("add", y=Name("ghost"))
        self.assert_refused("ghost")

    def test_weights_must_be_what_the_model_says(self):
        sound = weight_file(ONES)
        for value, weights, message in [
            (blob([4], offset=2**63), sound, "past the end"),
            (blob([4], offset=72), sound, "no weight starts"),
            (blob([4]), weight_file(ONES, offset=2**64 - 8), "past the end"),
            (blob([5]), sound, "needs 20 bytes"),
            (blob([8], code=10), sound, "another type"),
            (blob([2**40]), weight_file(ONES, size=2**42), "past the end"),
            (blob([2**40, 2**40]), sound, "1099511627776"),
            (blob([2**63]), sound, "too large"),
            (blob([4]), b"version https://git-lfs", "not a Core ML weight file"),
            (field(2, tensor_type(11, [2**40])) + field(3, b""), sound, "1099511627776"),
        ]:
            with self.subTest(message):
                self.write("add", weights, y=value)
                self.assert_refused("node 'y'", message)

    def test_no_path_leaves_the_package(self):
        outside = self.folder / "outside.bin"
        outside.write_bytes(weight_file(ONES))
        for name in ("@model_path/../../../outside.bin", str(outside), f"@model_path/{outside}"):
            with self.subTest(name):
                self.write("add", y=blob([4], file=name))
                self.assert_refused("outside")
        self.write("add", y=blob([4]))
        (self.package / WEIGHTS).unlink()
        (self.package / WEIGHTS).symlink_to(outside)
        self.assert_refused("weight.bin")
        self.write("relu")
        (self.package / MODEL).rename(outside)
        for name in ("../../outside.bin", str(outside)):
            (self.package / "Manifest.json").write_text(manifest(name))
            self.assert_refused("outside.bin")

    def test_bad_settings_name_their_node(self):
        for kind, arguments, message in [
            ("gelu", {"mode": "ROUGH"}, "'ROUGH'"),
            ("reshape", {}, "'shape'"),
            ("slice_by_index", {"begin": [0, 0], "end": [1]}, "'begin'"),
            ("slice_by_index", {"begin": [4], "end": [0], "squeeze_mask": [True]}, "no position 4"),
            ("pad", {"pad": [1]}, "two entries"),
            ("split", {"axis": 0, "num_splits": 2**31 - 1}, "count of parts"),
        ]:
            with self.subTest(message):
                self.write(kind, **arguments)
                self.assert_refused("'y'", kind, message)
