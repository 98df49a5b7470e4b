#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {
namespace detail {

/// Text with tensors in it that have not been read yet.
class Printout {
 public:
  void add(std::string_view text) { pieces_.emplace_back(std::string(text)); }
  void add(Tensor tensor) { pieces_.emplace_back(std::move(tensor)); }
  void add(const Shape& shape) { add(to_string(shape)); }
  void add(Scalar number) { add_number(number, number.dtype()); }
  void add(char character) { add(std::string_view(&character, 1)); }
  template <class T>
  requires std::is_arithmetic_v<T>
  void add(T number) { add_number(number, dtype_of<T>()); }

  /// Waits for the tensors, and leaves the printout empty.
  std::string take_text();
  /// Waits for the work that has started, then writes to standard output.
  void write();

 private:
  void add_number(Scalar number, DType dtype);

  std::vector<std::variant<std::string, Tensor>> pieces_;
};

}  // namespace detail

/// Writes tensors, shapes, strings and numbers to standard output, with spaces between them, and
/// ends the line. It first waits for the work that has started, so it follows earlier saves and
/// throws their errors. A failed write is an error too.
template <class... Values>
void print(Values... values) {
  detail::Printout printout;
  [[maybe_unused]] const char* separator = "";
  ((printout.add(std::exchange(separator, " ")), printout.add(std::move(values))), ...);
  printout.add("\n");
  printout.write();
}

/// Waits for the text that `print` shows. A tensor without axes has the shortest digits that read
/// back exactly in its type. Others look as in NumPy: past 1000 elements only the corners are
/// shown, and only their tiles are fetched.
std::string to_string(Tensor x);

std::ostream& operator<<(std::ostream& stream, Tensor x);

}  // namespace tegula
