#include "exec/definition.hpp"

#include <tegula/control.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"

namespace tegula::exec {

Tensor with_default_cuts(Tensor x) {
  const Grid grid = default_grid(x.shape());
  return grid == grid_of(x) ? std::move(x) : retile(std::move(x), grid.tile());
}

Tensor stored(Tensor x) {
  return keep(with_default_cuts(TensorAccess::wrap(TensorAccess::take(std::move(x)))));
}

std::string type_text(DType dtype, const Shape& shape) {
  return fmt::format("{} {}", name_of(dtype), to_string(shape));
}

std::string types_text(const std::vector<TensorType>& types) {
  std::string text;
  for (const TensorType& type : types) {
    text += (text.empty() ? "" : ", ") + type_text(type.dtype, type.shape);
  }
  return "[" + text + "]";
}

std::vector<Port> ports_of(const std::vector<Variable>& variables) {
  std::vector<Port> ports;
  ports.reserve(variables.size());
  for (const Variable& slot : variables) ports.push_back({slot.name(), slot.shape(), slot.dtype()});
  return ports;
}

bool fits(const Port& port, DType dtype, const Shape& shape) {
  return dtype == port.dtype && std::equal(port.shape.begin(), port.shape.end(), shape.begin(),
                                           shape.end(), [](Index wanted, Index given) {
                                             return given >= 0 && (wanted == -1 || wanted == given);
                                           });
}

}  // namespace tegula::exec
