#pragma once

#include <string>
#include <string_view>

#include <tegula/print.hpp>

#include "graph/dynamic.hpp"

// Values as text, as Python writes them.

namespace tegula::job {

enum class Quoting : bool { bare, quoted };

/// Adds `str(value)`, or `repr(value)` if quoted.
void append_text(detail::Printout& printout, Dynamic value, Quoting quoting = Quoting::bare);
std::string text_of(Dynamic value, Quoting quoting = Quoting::bare);

/// Python's `format(value, spec)`.
std::string format_value(Dynamic value, std::string_view spec);

}  // namespace tegula::job
