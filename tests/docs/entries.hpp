#pragma once

#include <string>

namespace docs {

/// Adds to what the program runs for a page. The function gives an exit status.
struct Entry {
  Entry(const std::string& page, int (*example)());
};

}  // namespace docs
