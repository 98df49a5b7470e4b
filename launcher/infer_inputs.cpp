#include "launcher/infer_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <tegula/elementwise.hpp>
#include <tegula/files.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "exec/definition.hpp"
#include "io/contents.hpp"
#include "io/paths.hpp"
#include "launcher/compile_arguments.hpp"
#include "launcher/inspect_data.hpp"

namespace tegula::launcher {
namespace {

Tensor load_input(const Port& feed, const std::string& path, bool may_cast) {
  const io::File first = io::File::for_reading(io::expand_pattern(path).front());
  LoadOptions options;
  if (array_names(first).size() > 1) options.name = feed.name;
  // Text has no element type of its own, and holds a vector as a column.
  const bool is_text = io::inspect(first, options).layout.coding != io::Coding::binary;
  if (is_text && !may_cast) options.dtype = feed.dtype;
  Tensor value = load(path, options);
  if (is_text && feed.shape.size() < 2 && value.ndim() == 2 && value.shape(1) == 1) {
    const bool is_number = feed.shape.empty() && value.size() == 1;
    value = reshape(std::move(value), is_number ? Shape{} : Shape{-1});
  }
  if (!may_cast && promote(value.dtype(), feed.dtype) != feed.dtype) {
    refuse("{}: holds {}, but the feed '{}' takes {}; --cast converts it", path,
           name_of(value.dtype()), feed.name, name_of(feed.dtype));
  }
  return astype(std::move(value), feed.dtype);
}

}  // namespace

std::vector<Tensor> load_inputs(const std::vector<Port>& feeds,
                                const std::vector<std::string>& words, bool may_cast) {
  const std::map<std::string, std::string> paths = named_values("--input", "FILE", words);
  const std::vector<std::string> names = exec::names_of(feeds);
  for (const auto& given : paths) {
    if (exec::find_named(feeds, given.first) != nullptr) continue;
    const std::string hint = suggestion(given.first, {names.begin(), names.end()});
    refuse("--input: there is no feed '{}'{}", given.first,
           hint.empty() ? fmt::format("; the feeds are [{}]", fmt::join(names, ", ")) : hint);
  }
  std::vector<Tensor> inputs;
  for (const Port& feed : feeds) {
    if (!paths.contains(feed.name)) {
      refuse("--input {}=FILE is missing: that feed takes {}", feed.name,
             exec::type_text(feed.dtype, feed.shape));
    }
    inputs.push_back(load_input(feed, paths.at(feed.name), may_cast));
  }
  return inputs;
}

}  // namespace tegula::launcher
