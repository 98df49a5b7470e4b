#include "kernels/gpu/launch.hpp"

#include <array>
#include <bit>

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula::gpu {
namespace {

void append(std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) text += part;
}

}  // namespace

Axes axes_of(WordSpan lengths, WordSpan strides) {
  Axes axes;
  for (std::size_t i = 0; i < lengths.size(); ++i) axes.push_back({lengths[i], strides[i]});
  return axes;
}

Index count_of(const Axes& axes) {
  Index count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

Index count_of(WordSpan lengths) { return count_of(axes_of(lengths, lengths)); }

Axes joined(const Axes& axes) {
  Axes fewer;
  for (const Axis& axis : axes) {
    if (axis.length == 1) continue;
    if (!fewer.empty() && fewer.back().stride == axis.length * axis.stride) {
      fewer.back() = {fewer.back().length * axis.length, axis.stride};
    } else {
      fewer.push_back(axis);
    }
  }
  return fewer;
}

bool prefers_general_kernel(const Device& device, Index elements) {
  return device.kind() == DeviceKind::opencl && elements <= few_elements;
}

std::string_view stored_type(DType dtype) {
  constexpr std::array names{"u8",  "i8",  "i16", "i32", "i64",   "u8",    "u16",
                             "u32", "u64", "u16", "u16", "float", "double"};
  return names.at(static_cast<std::size_t>(dtype));
}

DType unsigned_of(Index size) {
  return static_cast<DType>(static_cast<int>(DType::uint8) +
                            std::countr_zero(static_cast<std::uint64_t>(size)));
}

Launch::Launch(Device& device, std::string_view name, Index elements)
    : device_(device),
      name_(name),
      is_general_(prefers_general_kernel(device, elements)),
      definitions_(fmt::format("#define THREADS {}\n", largest_group)) {}

Launch& Launch::define(std::string_view text) {
  append(definitions_, {text, "\n"});
  return *this;
}

Launch& Launch::type(std::string_view name, DType dtype) {
  append(definitions_, {"typedef ", stored_type(dtype), " ", name, ";\n"});
  return *this;
}

Launch& Launch::buffer(std::string_view name, std::string_view element_type, std::byte* address) {
  append(buffer_parameters_, {buffers_.empty() ? "" : ", ", "BUFFER(", name, "_buffer)"});
  append(opening_, {"GLOBAL ", element_type, "* const ", name, " = (GLOBAL ", element_type,
                    "*)ADDRESS(", name, "_buffer);\n"});
  buffers_.push_back(address);
  return *this;
}

Launch& Launch::number(std::string_view name, Index value) {
  append(number_parameters_, {", const i64 ", name});
  numbers_.push_back(value);
  return *this;
}

Launch& Launch::real(std::string_view name, double value) {
  append(opening_, {"const double ", name, " = double_from_bits((u64)", name, "_bits);\n"});
  return number(std::string(name) + "_bits", std::bit_cast<Word>(value));
}

Launch& Launch::offsets(std::string_view name, const Axes& axes) {
  constexpr std::size_t general_rank = 3;
  Axes walk = joined(axes);
  while (is_general_ && walk.size() < general_rank) walk.insert(walk.begin(), {1, 0});
  append(definitions_, {"#define ", name, "(i) (0"});
  Index inner = 1;
  for (std::size_t axis = walk.size(); axis-- > 0; inner *= walk[axis].length) {
    if (walk[axis].stride == 0 && !is_general_) continue;
    const auto apply = [&](std::string_view operation, std::string_view part, Index value) {
      const std::string parameter = fmt::format("{}_{}{}", name, part, axis);
      append(definitions_, {operation, parameter});
      number(parameter, value);
    };
    definitions_ += " + (i)";
    if (axis + 1 < walk.size()) apply(" / ", "inner", inner);
    if (axis > 0) apply(" % ", "length", walk[axis].length);
    if (walk[axis].stride != 1 || is_general_) apply(" * ", "stride", walk[axis].stride);
  }
  return define(")");
}

Launch& Launch::may_refuse(const DeviceCall& call) {
  return define("#define refuse(value) (status[0] = 1, status[1] = (value))")
      .buffer("status", "i64", call.status);
}

void Launch::run(std::string_view body, Index groups_x, Index groups_y) {
  if (groups_x == 0 || groups_y == 0) return;
  ensure(groups_y <= most_groups_y, "every GPU takes the groups of a launch");
  KernelSource source{"tegula_" + std::string(name_), std::move(definitions_)};
  append(source.body, {"KERNEL ", source.name, "(", buffer_parameters_, number_parameters_, ") {\n",
                       opening_, body, "\n}\n"});
  device_.launch({.kernel = device_.compile(source),
                  .groups = {groups_x, groups_y, 1},
                  .group_size = largest_group,
                  .buffers = {buffers_.data(), buffers_.size()},
                  .numbers = {numbers_.data(), numbers_.size()}});
}

void Launch::for_each(Index count, std::string_view body) {
  opening_ += "const i64 i = GROUP_X * THREADS + LOCAL_ID;\nif (i >= items) return;\n";
  number("items", count).run(body, ceil_div(count, largest_group));
}

std::byte* ScratchParts::take(Index bytes) {
  constexpr Index alignment = 256;
  std::byte* part = scratch_ == nullptr ? nullptr : scratch_ + size_;
  size_ += round_up(bytes, alignment);
  return part;
}

}  // namespace tegula::gpu
