#include <tegula/scalar.hpp>

namespace tegula {

DType Scalar::dtype() const {
  return std::visit([](auto value) { return dtype_of<decltype(value)>(); }, value_);
}

}  // namespace tegula
