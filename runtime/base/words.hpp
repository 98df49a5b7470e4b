#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include <tegula/shape.hpp>

// Kernel arguments and op attributes are flat runs of 64-bit words. A struct takes part by listing
// its fields, `auto fields() { return std::tie(rows, columns); }`. A field is a number, an enum,
// a `WordSpan`, a `std::string_view` or another such struct. Spans and views that are read back
// point into the words, so neither direction allocates.

namespace tegula {

using Word = Index;
using Words = std::vector<Word>;
using WordSpan = std::span<const Word>;

/// Appends the count of `bytes`, then the bytes themselves.
inline void pack_bytes(Words& words, const void* bytes, std::size_t count) {
  words.push_back(static_cast<Word>(count));
  const std::size_t start = words.size();
  words.resize(start + (count + sizeof(Word) - 1) / sizeof(Word));
  if (count > 0) std::memcpy(&words[start], bytes, count);
}

template <class T>
void pack(Words& words, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    words.push_back(std::bit_cast<Word>(static_cast<double>(value)));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    words.push_back(static_cast<Word>(value));
  } else if constexpr (std::is_same_v<T, WordSpan>) {
    words.push_back(static_cast<Word>(value.size()));
    words.insert(words.end(), value.begin(), value.end());
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    pack_bytes(words, value.data(), value.size());
  } else {
    std::apply([&words](auto&... field) { (pack(words, field), ...); }, value.fields());
  }
}

template <class T>
Words packed(const T& value) {
  Words words;
  words.reserve(8);
  pack(words, value);
  return words;
}

/// Reads a `T` from the front of `words`, and moves `words` past it.
template <class T>
T take(WordSpan& words) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    const Word word = words.front();
    words = words.subspan(1);
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(std::bit_cast<double>(word));
    } else {
      return static_cast<T>(word);
    }
  } else if constexpr (std::is_same_v<T, WordSpan>) {
    const auto count = take<std::size_t>(words);
    const WordSpan taken = words.first(count);
    words = words.subspan(count);
    return taken;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    const auto count = take<std::size_t>(words);
    const std::string_view taken(reinterpret_cast<const char*>(words.data()), count);
    words = words.subspan((count + sizeof(Word) - 1) / sizeof(Word));
    return taken;
  } else {
    T value{};
    std::apply(
        [&words](auto&... field) {
          ((field = take<std::remove_reference_t<decltype(field)>>(words)), ...);
        },
        value.fields());
    return value;
  }
}

template <class T>
T unpack(WordSpan words) {
  return take<T>(words);
}

}  // namespace tegula
