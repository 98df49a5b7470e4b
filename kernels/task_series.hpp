#pragma once

#include <tegula/error.hpp>

#include "kernels/kernel.hpp"

namespace tegula {

/// Runs small tasks one after another, as one. The tiles that only they read lie at fixed places
/// in an arena, which is the task's scratch.
struct TaskSeries {
  static constexpr std::string_view kernel = "series";
  static constexpr Index alignment = 64;
  Index arena_bytes;
  /// `SeriesMember`s, packed one after another.
  WordSpan members;

  auto fields() { return std::tie(arena_bytes, members); }
};

struct SeriesMember {
  KernelId kernel;
  /// How far its task number lies before that of the series.
  Index numbers_back;
  std::size_t input_count;
  /// Two words for each input and then each output: its offset in the arena and its size, or else
  /// its position among the series' inputs and outputs, and -1.
  WordSpan tiles;
  WordSpan arguments;

  auto fields() { return std::tie(kernel, numbers_back, input_count, tiles, arguments); }
};

/// What a series throws, so that the failure can be told of the member.
struct MemberError : Error {
  MemberError(const Error& error, Index back) : Error(error), numbers_back(back) {}
  Index numbers_back;
};

/// Calls `work`, and turns what it throws into the member's error.
void as_member(const SeriesMember& member, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    throw MemberError(error, member.numbers_back);
  } catch (const std::exception& error) {
    throw MemberError({ErrorKind::failed, error.what()}, member.numbers_back);
  }
}

}  // namespace tegula
