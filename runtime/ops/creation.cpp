#include <cstring>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/generators.hpp"

namespace tegula {
namespace {

void flatten(const NestedNumbers& nested, const Shape& shape, std::size_t depth,
             std::vector<Scalar>& numbers) {
  const bool fits = depth == shape.size()
                        ? nested.number.has_value()
                        : !nested.number && std::ssize(nested.items) == shape[depth];
  if (!fits) {
    refuse("array: the lists are ragged: the first items make the shape {}", to_string(shape));
  }
  if (nested.number) numbers.push_back(*nested.number);
  for (const NestedNumbers& item : nested.items) flatten(item, shape, depth + 1, numbers);
}

}  // namespace

static Dynamic recorded(const NestedNumbers& nested) {
  return nested.number ? recorded(*nested.number) : recorded(nested.items);
}

Tensor array(const NestedNumbers& numbers, CreationOptions options) {
  const Call call("array", numbers, options.dtype);
  Shape shape;
  for (const NestedNumbers* first = &numbers; !first->number; first = first->items.data()) {
    shape.push_back(std::ssize(first->items));
    if (first->items.empty()) break;
  }
  std::vector<Scalar> elements;
  flatten(numbers, shape, 0, elements);
  DType needed = elements.empty() ? DType::float64 : DType::boolean;
  for (const Scalar& element : elements) needed = promote(needed, element.dtype());
  const DType dtype = options.dtype.value_or(needed);
  const auto size = static_cast<std::size_t>(size_of(dtype));
  std::vector<std::byte> bytes(elements.size() * size);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const std::uint64_t bits = element_bits("array", elements[i], dtype);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return call.returns(from_bytes(bytes, shape, dtype));
}

Tensor asarray(Tensor x, CreationOptions options) {
  const Call call("asarray", x, options.dtype);
  if (!options.dtype || *options.dtype == x.dtype()) return call.returns(std::move(x));
  return call.returns(astype(std::move(x), *options.dtype));
}

// Like `broadcast_arrays`, it is recorded as the calls that it makes.
std::vector<Tensor> meshgrid(std::vector<Tensor> vectors, const MeshgridOptions& options) {
  if (options.indexing != "xy" && options.indexing != "ij") {
    refuse(R"(meshgrid: indexing must be "xy" or "ij", not "{}")", options.indexing);
  }
  const bool swapped = options.indexing == "xy" && vectors.size() > 1;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    if (vectors[i].ndim() != 1) {
      refuse("meshgrid: shape {} is not that of a vector", to_string(vectors[i].shape()));
    }
    Shape shape(vectors.size(), 1);
    shape[swapped && i < 2 ? 1 - i : i] = vectors[i].size();
    vectors[i] = reshape(std::move(vectors[i]), shape);
  }
  return broadcast_arrays(std::move(vectors));
}

}  // namespace tegula
