#include "job/access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "job/items.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

Range positions_of(const SliceLiteral& slice, Index length) {
  const Index step = slice.step.value_or(1);
  const Index low = step > 0 ? 0 : -1;
  const Index high = low + length;
  const auto bound = [&](std::optional<Index> given, Index fallback) {
    return given ? std::clamp(*given < 0 ? *given + length : *given, low, high) : fallback;
  };
  return Range::between(bound(slice.start, step > 0 ? low : high),
                        bound(slice.stop, step > 0 ? high : low), step);
}

Dynamic pick(const Sequence& sequence, Dynamic key) {
  const Index length = std::ssize(sequence.items);
  const auto item = [&](Index i) { return sequence.items[static_cast<std::size_t>(i)]; };
  if (const auto* slice = key.as<SliceLiteral>()) {
    const Range positions = positions_of(*slice, length);
    Sequence part{{}, sequence.is_tuple};
    for (Index i = 0; i < positions.count; ++i) part.items.push_back(item(positions[i]));
    return part;
  }
  const Index index = index_from(std::move(key), "index");
  if (index < -length || index >= length) {
    refuse("index {} is out of range for a length of {}", index, length);
  }
  return item(index < 0 ? index + length : index);
}

Tensor swap_last_axes(Tensor x) {
  if (x.ndim() < 2) refuse(".mT needs two axes or more, not shape {}", to_string(x.shape()));
  return from_dynamic<Tensor>(call(table_function("matrix_transpose"), std::move(x)), {});
}

}  // namespace

Dynamic plain_subscript(const Dynamic& owner, Dynamic key) {
  if (const auto* sequence = owner.as<Sequence>()) return pick(*sequence, std::move(key));
  if (owner.as<std::string>() == nullptr) refuse("{} cannot be indexed", describe(owner));
  Dynamic picked = pick(Sequence{Items(owner).remaining()}, std::move(key));
  if (picked.as<Sequence>() == nullptr) return picked;
  std::string text;
  for (const Dynamic& character : picked.as<Sequence>()->items)
    text += *character.as<std::string>();
  return text;
}

Dynamic subscript(Dynamic owner, Dynamic key) {
  if (!is_tensor(owner)) return plain_subscript(owner, std::move(key));
  return call(table_function("getitem"), std::move(owner), std::move(key));
}

void require_attribute(std::string_view name) {
  static const std::vector<std::string_view> known{"T", "mT", "shape", "ndim", "size", "dtype"};
  if (std::find(known.begin(), known.end(), name) != known.end()) return;
  const std::string hint = suggestion(name, known);
  refuse("there is no attribute '{}'{}", name,
         hint.empty() ? fmt::format("; a tensor has {}", fmt::join(known, ", ")) : hint);
}

Dynamic attribute(Dynamic owner, std::string_view name) {
  auto* tensor = owner.as<Tensor>();
  if (tensor == nullptr) refuse("only a tensor has .{}, and this is {}", name, describe(owner));
  if (name == "T") return call(table_function("transpose"), std::move(owner));
  if (name == "mT") return swap_last_axes(std::move(*tensor));
  if (name == "shape") return to_dynamic(tensor->shape());
  if (name == "dtype") return to_dynamic(tensor->dtype());
  return name == "ndim" ? tensor->ndim() : tensor->size();
}

}  // namespace tegula::job
