#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>
#include <typeinfo>

#include "graph/dynamic.hpp"

// Between Python's objects and Tegula's values. Conversions need the GIL and a turn.

namespace tegula {
struct Step;
}

namespace tegula::python {

namespace nb = nanobind;

/// The base of Python's `Tensor`.
struct Handle {
  explicit Handle(Tensor value);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  Tensor tensor;
  /// Its shape, type and device, which can be read here without a turn.
  std::shared_ptr<const Step> step;
};

/// Any other C++ object, which a Python class wraps.
struct Box {
  Box(std::shared_ptr<void> held, const std::type_info& held_type)
      : value(std::move(held)), type(&held_type) {}
  Box(const Box&) = delete;
  Box& operator=(const Box&) = delete;
  ~Box();

  std::shared_ptr<void> value;
  const std::type_info* type;
};

nb::object box(std::shared_ptr<void> value, const std::type_info& type);
/// Refuses an object that holds no such type.
void* unbox(nb::handle object, const std::type_info& type);

/// What is not one of Python's own types goes through `tegula._arrays.adapt`, which is told the
/// name of the parameter.
Dynamic dynamic_from(nb::handle object, std::string_view parameter);
nb::object object_from(Dynamic value);

/// A function of the package's Python code.
nb::object package_function(const char* module, const char* name);

void bind_values(nb::module_& module);

}  // namespace tegula::python
