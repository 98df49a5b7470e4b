#include <tegula/object.hpp>

#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "ops/host_data.hpp"

namespace tegula::detail {

void require_object_size(bool holds, std::size_t bytes) {
  if (!holds) refuse("an object of {} bytes was not made from the type that it is read as", bytes);
}

std::vector<std::byte> object_bytes(Tensor object) {
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  Graph& graph = Graph::current();
  graph.wait(*graph.demand(TensorAccess::take(deliver_object(std::move(object), bytes))));
  return std::move(*bytes);
}

}  // namespace tegula::detail
