#include "job/values.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "job/syntax.hpp"

namespace tegula::job {
namespace {

int depth_of(const std::vector<Dynamic>& items) {
  int deepest = 0;
  for (const Dynamic& item : items) {
    if (const auto* inner = item.as<Sequence>())
      deepest = std::max(deepest, depth_of(inner->items));
  }
  return deepest + 1;
}

}  // namespace

Index whole_of(const Dynamic& value) {
  const auto* whole = value.as<Index>();
  return whole != nullptr ? *whole : static_cast<Index>(*value.as<bool>());
}

double real_of(const Dynamic& value) {
  const auto* real = value.as<double>();
  return real != nullptr ? *real : static_cast<double>(whole_of(value));
}

Dynamic plain(Dynamic value, std::string_view use) {
  const auto* tensor = value.as<Tensor>();
  if (tensor == nullptr) return value;
  if (tensor->size() != 1) refuse("{}: needs one number, not {}", use, describe(value));
  const Scalar number = tensor->item();
  if (tensor->dtype() == DType::boolean) return number.as<bool>();
  if (is_floating(tensor->dtype())) return number.as<double>();
  if (number.dtype() == DType::uint64) fail_overflow();
  return number.as<Index>();
}

Index index_from(Dynamic value, std::string_view use) {
  value = plain(std::move(value), use);
  if (!is_whole(value)) refuse("{}: needs a whole number, not {}", use, describe(value));
  return whole_of(value);
}

bool truth_of(const Dynamic& value) {
  if (is_number(value)) return real_of(value) != 0;
  if (const auto* text = value.as<std::string>()) return !text->empty();
  if (const auto* sequence = value.as<Sequence>()) return !sequence->items.empty();
  if (const auto* tensor = value.as<Tensor>()) {
    if (tensor->size() == 1) return tensor->item().as<bool>();
    refuse("{} is neither true nor false; use any() or all()", describe(value));
  }
  return value.as<None>() == nullptr;
}

void require_length(double length) {
  if (length <= longest_sequence) return;
  refuse("a list or string may have at most {} items, not {:.0f}; use a tensor", longest_sequence,
         length);
}

Dynamic make_sequence(std::vector<Dynamic> items, bool is_tuple) {
  if (depth_of(items) > nesting_limit)
    refuse("lists may nest {} levels deep at most", nesting_limit);
  return Sequence{std::move(items), is_tuple};
}

void fail_overflow() { fail("the whole number overflows 64 bits; use a float, such as 2.0 ** 70"); }

const Function& table_function(std::string_view name) {
  const Function* function = find_function(name);
  if (function == nullptr) fail("internal error: the function table lacks '{}'", name);
  return *function;
}

}  // namespace tegula::job
