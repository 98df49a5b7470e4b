#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "base/half.hpp"
#include "graph/graph.hpp"
#include "ops/host_data.hpp"
#include "sim/planning.hpp"

namespace tegula {
namespace {

using Bytes = std::vector<std::byte>;

std::shared_ptr<Bytes> room_for(const Step& step) {
  return std::make_shared<Bytes>(static_cast<std::size_t>(step.bytes()));
}

template <class Element>
Element first_of(const Bytes& bytes) {
  Element element{};
  std::memcpy(&element, bytes.data(), sizeof element);
  return element;
}

}  // namespace

std::shared_ptr<Outcome> Tensor::start_read(std::shared_ptr<void> destination) const {
  return Graph::current().demand(TensorAccess::take(deliver(*this, std::move(destination))));
}

Bytes Tensor::to_bytes() const {
  const auto bytes = room_for(step_of(*this));
  detail::wait_for(*start_read({bytes, bytes->data()}));
  return std::move(*bytes);
}

Bytes read_aside(Step step) {
  const auto bytes = room_for(step);
  detail::wait_for(*Graph::current().demand_aside([&] {
    return deliver(make_node(std::move(step)), {bytes, bytes->data()});
  }));
  // The ranks of a plan say yes to every question, so all of them see every file.
  if (is_planning()) std::fill(bytes->begin(), bytes->end(), std::byte{1});
  return std::move(*bytes);
}

Scalar Tensor::item() const {
  require_one_element();
  if (is_planning()) {
    refuse(
        "a plan computes no values, so it cannot follow a condition on a tensor, or use one as a "
        "number");
  }
  const Bytes bytes = to_bytes();
  switch (dtype()) {
    case DType::boolean:
      return first_of<std::uint8_t>(bytes) != 0;
    case DType::int8:
      return first_of<std::int8_t>(bytes);
    case DType::int16:
      return first_of<std::int16_t>(bytes);
    case DType::int32:
      return first_of<std::int32_t>(bytes);
    case DType::int64:
      return first_of<std::int64_t>(bytes);
    case DType::uint8:
      return first_of<std::uint8_t>(bytes);
    case DType::uint16:
      return first_of<std::uint16_t>(bytes);
    case DType::uint32:
      return first_of<std::uint32_t>(bytes);
    case DType::uint64:
      return first_of<std::uint64_t>(bytes);
    case DType::float16:
      return float_from_float16(first_of<std::uint16_t>(bytes));
    case DType::bfloat16:
      return float_from_bfloat16(first_of<std::uint16_t>(bytes));
    case DType::float32:
      return first_of<float>(bytes);
    default:
      return first_of<double>(bytes);
  }
}

}  // namespace tegula
