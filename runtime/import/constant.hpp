#pragma once

#include <memory>
#include <string>
#include <vector>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

namespace tegula::import {

/// A value that a model holds. Copies share the elements. It needs no session.
struct Constant {
  DType dtype = DType::float32;
  Shape shape{};
  /// The elements, dense and row-major. Null if they are still in `file`, from `offset` on.
  std::shared_ptr<const std::string> held{};
  std::string file{};
  Index offset = 0;
  /// Training could change it: see `CompileOptions::trainable`.
  bool is_weight = false;

  Index size() const { return element_count(shape); }
  Index byte_count() const { return size() * size_of(dtype); }

  /// These copy the elements, and read the file if they lie there.
  std::string bytes() const;
  std::vector<double> reals() const;
  /// Refuses a floating type.
  std::vector<Index> integers() const;
};

/// Refuses a negative or absurd shape, and bytes that do not fill it exactly.
Constant constant_of(DType dtype, Shape shape, std::string bytes);

template <class Element>
Constant constant_of(const std::vector<Element>& elements, Shape shape) {
  const auto* start = reinterpret_cast<const char*>(elements.data());
  return constant_of(dtype_of<Element>(), std::move(shape),
                     {start, start + elements.size() * sizeof(Element)});
}

/// Refuses elements that would end past the end of the file.
Constant constant_in_file(DType dtype, Shape shape, const std::string& path, Index offset);

}  // namespace tegula::import
