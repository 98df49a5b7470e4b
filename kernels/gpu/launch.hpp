#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <string_view>

#include "kernels/device.hpp"
#include "kernels/gpu/dialect.hpp"

namespace tegula::gpu {

struct Axis {
  Index length;
  Index stride;
};
/// Outermost first.
using Axes = boost::container::small_vector<Axis, 6>;

Axes axes_of(WordSpan lengths, WordSpan strides);
Index count_of(const Axes& axes);
Index count_of(WordSpan lengths);
/// The same walk, without axes of length 1 and with neighbours joined where they can be.
Axes joined(const Axes& axes);

/// Work on so few elements takes about as long as its launch.
constexpr Index few_elements = 16384;
/// OpenCL compiles a kernel in the time of a thousand launches, so small work goes to kernels that
/// serve many cases. They give the same bits as the special ones.
bool prefers_general_kernel(const Device& device, Index elements);

/// The dialect's type that stores an element. Floats of 16 bits are stored as their bits.
std::string_view stored_type(DType dtype);
/// The unsigned type of 1, 2, 4 or 8 bytes.
DType unsigned_of(Index size);

/// Writes a kernel around its body while it gathers the arguments, which the body knows by name.
/// Every group has `THREADS` threads.
class Launch {
 public:
  /// `elements` says roughly how much work there is.
  Launch(Device& device, std::string_view name, Index elements = 0);

  /// Puts text before the kernel.
  Launch& define(std::string_view text);
  Launch& type(std::string_view name, DType dtype);
  Launch& buffer(std::string_view name, std::string_view element_type, std::byte* address);
  Launch& number(std::string_view name, Index value);
  Launch& real(std::string_view name, double value);
  /// Defines `name(i)`: the offset of the `i`-th element, in row-major order, along `axes`.
  Launch& offsets(std::string_view name, const Axes& axes);
  /// Defines `refuse(value)`, which makes the task fail with the status words 1 and `value`.
  Launch& may_refuse(const DeviceCall& call);

  void run(std::string_view body, Index groups_x, Index groups_y = 1);
  /// Runs `body` in a thread of its own for each `i` below `count`.
  void for_each(Index count, std::string_view body);

 private:
  Device& device_;
  std::string_view name_;
  bool is_general_;
  std::string definitions_;
  std::string buffer_parameters_;
  std::string number_parameters_;
  std::string opening_;
  boost::container::small_vector<std::byte*, 12> buffers_;
  boost::container::small_vector<Word, 32> numbers_;
};

/// Hands out parts of a task's scratch. Without one, it only adds up their sizes.
class ScratchParts {
 public:
  explicit ScratchParts(std::byte* scratch = nullptr) : scratch_(scratch) {}

  std::byte* take(Index bytes);
  Index size() const { return size_; }

 private:
  std::byte* scratch_;
  Index size_ = 0;
};

}  // namespace tegula::gpu
