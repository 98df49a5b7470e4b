from tidy import Linter, Source
from tree import TreeTest


class Lint(TreeTest):
    def setUp(self):
        super().setUp()
        self.configure("modernize-use-nullptr")

    def configure(self, check):
        self.write(
            ".clang-tidy", f"Checks: '-*,{check}'", "WarningsAsErrors: '*'", "HeaderFilterRegex: .*"
        )
        self.linter = Linter(self.root, self.root / "cache")

    def source(self, name, *lines):
        return Source(self.write(name, *lines), ("-std=c++20",))

    def test_a_finding_in_a_batch_names_its_own_file_and_line(self):
        good = self.source("good.cpp", "int* good = nullptr;")
        bad = self.source("bad.cpp", "", "int* bad = 0;")
        self.assertIn("bad.cpp:2:", self.linter.lint([good, bad]))
        self.assertEqual(self.linter.stale([good, bad]), [bad])

    def test_a_finding_in_a_header_fails_the_batch(self):
        self.write("bad.hpp", "inline int* bad = 0;")
        batch = [self.source("a.cpp", "int a;"), self.source("b.cpp", '#include "bad.hpp"')]
        self.assertIn("bad.hpp:1:", self.linter.lint(batch))

    def test_files_may_share_a_private_name(self):
        batch = [self.source(name, "namespace { int entry; }") for name in ("a.cpp", "b.cpp")]
        self.assertEqual(self.linter.lint(batch), "")
        self.assertEqual(self.linter.stale(batch), [])

    def test_shared_private_names_cost_no_second_run(self):
        self.write("entry.hpp", "#pragma once", "struct Pair { int entry; };")
        lines = (
            '#include "entry.hpp"',
            "namespace {",
            "struct Maker {",
            "  Maker();",
            "};",
            "Maker::Maker() = default;",
            "const Pair entry{};",
            "const int table[] = {entry.entry};",
            "}  // namespace",
        )
        batch = [self.source(name, *lines) for name in ("a.cpp", "b.cpp")]
        self.assertEqual(self.linter.suspects_in(batch), [])
        batch.append(self.source("bad.cpp", *lines, "int* bad = 0;"))
        self.assertEqual(self.linter.suspects_in(batch), batch[2:])

    def test_a_change_to_an_indirect_header_is_linted_again(self):
        self.write("inner.hpp")
        self.write("outer.hpp", '#include "inner.hpp"')
        batch = [self.source("a.cpp", '#include "outer.hpp"'), self.source("b.cpp")]
        self.linter.lint(batch)
        self.write("inner.hpp", "int added();")
        self.assertEqual(self.linter.stale(batch), batch[:1])

    def test_a_change_to_the_checks_is_linted_again(self):
        batch = [self.source("a.cpp")]
        self.linter.lint(batch)
        self.configure("modernize-use-using")
        self.assertEqual(self.linter.stale(batch), batch)
