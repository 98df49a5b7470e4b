#pragma once

#include <string>
#include <string_view>
#include <vector>

// A file's own text, made fit for a message.

namespace tegula::io {

/// Cut short if it is long, and with control characters escaped.
std::string excerpt(std::string_view text);
/// The same, in quotes.
std::string quoted(std::string_view text);

/// The first few names, each quoted.
std::string listed(const std::vector<std::string>& names);

}  // namespace tegula::io
