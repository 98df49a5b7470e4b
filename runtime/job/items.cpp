#include "job/items.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "job/source.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

Sequence characters_of(std::string_view text) {
  Sequence characters;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    characters.items.emplace_back(std::string(character));
    text.remove_prefix(character.size());
  }
  return characters;
}

}  // namespace

Range Range::between(Index start, Index stop, Index step) {
  if (step == 0) refuse("a step cannot be zero");
  const __int128 count = (__int128{stop} - start + step + (step > 0 ? -1 : 1)) / step;
  return {start, step, static_cast<Index>(std::clamp<__int128>(count, 0, INT64_MAX))};
}

Range Range::from_arguments(std::vector<Dynamic> arguments) {
  const auto argument = [&](std::size_t i) { return index_from(std::move(arguments[i]), "range"); };
  if (arguments.size() == 1) return between(0, argument(0), 1);
  return between(argument(0), argument(1), arguments.size() > 2 ? argument(2) : 1);
}

Index Range::operator[](Index position) const {
  return static_cast<Index>(start + __int128{step} * position);
}

Items::Items(Dynamic whole) : whole_(std::move(whole)) {
  if (const auto* text = whole_.as<std::string>()) whole_ = characters_of(*text);
  if (const auto* sequence = whole_.as<Sequence>()) {
    range_.count = std::ssize(sequence->items);
  } else if (is_tensor(whole_) && whole_.as<Tensor>()->ndim() > 0) {
    range_.count = whole_.as<Tensor>()->shape(0);
  } else {
    refuse("{} has no items", describe(whole_));
  }
}

Dynamic Items::next() {
  const Index position = position_++;
  if (auto* sequence = whole_.as<Sequence>()) {
    return std::move(sequence->items[static_cast<std::size_t>(position)]);
  }
  if (!is_tensor(whole_)) return range_[position];
  return call(table_function("getitem"), left() == 0 ? std::move(whole_) : whole_, position);
}

Dynamic Items::as_value() const {
  return Sequence{{range_.start, range_.step, range_.count, position_, whole_}};
}

Items Items::from_value(Dynamic value) {
  std::vector<Dynamic>& fields = std::get<Sequence>(value).items;
  const auto number = [&fields](std::size_t i) { return std::get<Index>(fields.at(i)); };
  Items items(Range{number(0), number(1), number(2)});
  items.position_ = number(3);
  items.whole_ = std::move(fields.at(4));
  return items;
}

std::vector<Dynamic> Items::remaining() {
  require_length(static_cast<double>(left()));
  std::vector<Dynamic> items;
  items.reserve(static_cast<std::size_t>(left()));
  while (left() > 0) items.push_back(next());
  return items;
}

}  // namespace tegula::job
