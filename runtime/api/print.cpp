#include <cerrno>
#include <cstdio>
#include <ostream>

#include <tegula/print.hpp>

#include "api/excerpt.hpp"
#include "api/number_text.hpp"
#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "sim/planning.hpp"

namespace tegula {
namespace detail {

void Printout::add_number(Scalar number, DType dtype) { add(number_text(number, dtype)); }

std::string Printout::take_text() {
  auto pieces = std::exchange(pieces_, {});
  std::vector<Excerpt> excerpts;
  for (auto& piece : pieces) {
    if (auto* tensor = std::get_if<Tensor>(&piece)) excerpts.emplace_back(std::move(*tensor));
  }
  for (Excerpt& excerpt : excerpts) excerpt.start_reading();
  std::string text;
  auto excerpt = excerpts.begin();
  for (const auto& piece : pieces) {
    const auto* literal = std::get_if<std::string>(&piece);
    text += literal != nullptr ? *literal : (excerpt++)->take_text();
  }
  return text;
}

void Printout::write() {
  const std::string text = take_text();
  // Text alone hands no nodes on, which would make every named value exist whole.
  Graph::current().wait_for_submitted();
  if (!is_planning()) write_standard_output(text);
}

}  // namespace detail

void write_standard_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", describe_errno(errno));
  }
}

std::string to_string(Tensor x) {
  detail::Printout printout;
  printout.add(std::move(x));
  return printout.take_text();
}

std::ostream& operator<<(std::ostream& stream, Tensor x) {
  return stream << to_string(std::move(x));
}

}  // namespace tegula
