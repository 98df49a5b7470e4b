#include "import/format.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula::import {
namespace {

std::vector<Format>& formats() {
  static std::vector<Format> all;
  return all;
}

}  // namespace

FormatEntry::FormatEntry(const Format& format) {
  std::vector<Format>& all = formats();
  all.push_back(format);
  std::sort(all.begin(), all.end(),
            [](const Format& a, const Format& b) { return a.name > b.name; });
}

const std::vector<Format>& all_formats() { return formats(); }

const Format* format_of(const std::string& path) {
  for (const Format& format : formats()) {
    if (format.recognises(path)) return &format;
  }
  return nullptr;
}

Model read_model(const Format& format, const std::string& path) {
  try {
    Model model = format.read(path);
    model.format = format.name;
    model.path = path;
    sort_and_check(model);
    return model;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(path + ": ")) throw;
    throw Error(error.kind(), path + ": " + error.what());
  }
}

}  // namespace tegula::import
