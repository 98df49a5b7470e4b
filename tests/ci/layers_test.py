from layers import faults
from tree import TreeTest


class LayerCheck(TreeTest):
    def setUp(self):
        super().setUp()
        self.write(
            "CMakeLists.txt",
            "tegula_layer(base runtime/base fmt::fmt)",
            "tegula_layer(kernels kernels)",
            "tegula_layer(transport runtime/transport MPI::MPI_C)",
        )
        self.write("runtime/base/ids.hpp")
        self.write("kernels/kernel.hpp")
        self.write("runtime/transport/link.cpp")
        self.write("runtime/include/tegula/link.hpp", "#include <vector>")

    def assert_refused(self, name, line, words):
        self.write(name, "// A comment.", line)
        (fault,) = faults(self.root)
        self.assertIn(f"{name}:2:", fault)
        self.assertIn(words, fault)

    def test_earlier_layers_and_mpi_in_the_transport_are_allowed(self):
        self.write("kernels/cpu/add.cpp", '#include "base/ids.hpp"', "#include <blis.h>")
        self.write("runtime/transport/mpi.cpp", "#include <mpi.h>", "#include <tegula/link.hpp>")
        self.write("runtime/include/tegula/tegula.hpp", "#include <tegula/link.hpp>")
        self.write("launcher/main.cpp", "#include <tegula/tegula.hpp>")
        self.write("tests/mpi/sum_test.cpp", "#include <mpi.h>")
        self.assertEqual(list(faults(self.root)), [])

    def test_a_later_layer_is_refused(self):
        self.assert_refused("runtime/base/a.cpp", '#include "kernels/kernel.hpp"', "later kernels")

    def test_a_relative_path_does_not_hide_a_later_layer(self):
        self.assert_refused("runtime/base/a.cpp", '# include "../../kernels/kernel.hpp"', "later")

    def test_an_installed_header_belongs_to_the_layer_that_implements_it(self):
        self.assert_refused("kernels/a.cpp", "#include <tegula/link.hpp>", "runtime/transport")

    def test_an_installed_header_belongs_to_the_lowest_layer_with_its_folder(self):
        self.write("runtime/base/link/part.cpp")
        self.write("kernels/a.cpp", "#include <tegula/link.hpp>")
        self.assertEqual(list(faults(self.root)), [])

    def test_a_header_without_a_source_does_not_hide_a_later_layer(self):
        self.write("runtime/include/tegula/wrapper.hpp", "#include <tegula/link.hpp>")
        self.assert_refused("kernels/a.cpp", "#include <tegula/wrapper.hpp>", "runtime/transport")

    def test_mpi_is_refused_outside_the_transport(self):
        self.assert_refused("launcher/main.cpp", "#include <mpi.h>", "may include MPI")

    def test_an_installed_header_may_not_include_a_third_party(self):
        self.assert_refused("runtime/include/tegula/a.hpp", "#include <fmt/core.h>", "installed")

    def test_an_installed_header_may_not_include_an_internal_one(self):
        self.assert_refused("runtime/include/tegula/a.hpp", '#include "base/ids.hpp"', "installed")

    def test_the_product_may_not_include_tests(self):
        self.write("tests/support/checks.hpp")
        self.assert_refused("kernels/a.cpp", '#include "support/checks.hpp"', "no layer")

    def test_a_folder_that_is_not_listed_is_refused(self):
        self.write("runtime/stray/a.cpp")
        (fault,) = faults(self.root)
        self.assertIn("runtime/stray/a.cpp", fault)
