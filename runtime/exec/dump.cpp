#include "exec/dump.hpp"

#include <algorithm>
#include <cmath>

#include <tegula/elementwise.hpp>

#include "exec/compilation.hpp"
#include "exec/confined_job.hpp"
#include "exec/executable_state.hpp"
#include "exec/syntax_walk.hpp"
#include "io/file_versions.hpp"
#include "job/expression_parser.hpp"
#include "job/writer.hpp"
#include "ops/files/ledger.hpp"

namespace tegula {
namespace exec {
namespace {

using job::Expression;

Dynamic nested(std::span<const Dynamic> elements, std::span<const Index> shape) {
  if (shape.empty()) return elements.front();
  const std::size_t part = elements.size() / static_cast<std::size_t>(shape.front());
  Sequence list;
  for (std::size_t start = 0; start < elements.size(); start += part) {
    list.items.push_back(nested(elements.subspan(start, part), shape.subspan(1)));
  }
  return list;
}

/// Nothing if the tensor is large, or a list could not hold its every bit.
std::optional<Dynamic> as_list(const Tensor& x) {
  constexpr Index most_elements = 64;
  if (x.size() == 0 || x.size() > most_elements || x.dtype() == DType::uint64) return std::nullopt;
  std::vector<Dynamic> elements;
  if (is_floating(x.dtype())) {
    for (const double real : astype(x, DType::float64).to_vector<double>()) {
      if (!std::isfinite(real)) return std::nullopt;
      elements.emplace_back(real);
    }
  } else {
    for (const Index whole : astype(x, DType::int64).to_vector<Index>()) {
      elements.emplace_back(whole);
    }
  }
  return nested(elements, x.shape());
}

/// The job with its small values written out, and the others, which it loads from `path`.
std::pair<std::string, NamedTensors> dumped(const Definition& definition, const std::string& path) {
  require_no_compilation("dump");
  const NamedTensors values = values_of(definition);
  NamedTensors loaded;
  job::Block body = definition.program->body;
  for_each_expression(body, [&](Expression& call) {
    if (!is_call_of(call, "load")) return;
    *argument_for(call, "path") = job::constant_at(call.position, path);
    const Expression* argument = argument_for(call, "name");
    const auto* name = argument != nullptr ? argument->constant.as<std::string>() : nullptr;
    // A name that is worked out as the job runs may be any.
    if (name == nullptr) return loaded.insert(values.begin(), values.end());
    const auto value = values.find(*name);
    if (value == values.end()) return;
    if (std::optional<Dynamic> list = as_list(value->second)) {
      call = {.kind = job::ExpressionKind::call,
              .operands = {job::constant_at(0, std::move(*list)),
                           job::constant_at(0, to_dynamic(value->second.dtype()))},
              .name = "array",
              .keywords = {"dtype"}};
    } else {
      loaded.insert(*value);
    }
  });
  return {checked_text(body, "the dump"), std::move(loaded)};
}

}  // namespace

NamedTensors values_of(const Definition& definition) {
  NamedTensors values = definition.constants;
  for (const Variable& slot : definition.variables) {
    values.emplace(variable_prefix + slot.name(), slot.value());
  }
  return values;
}

std::string checked_text(const job::Block& body, std::string_view file_name) {
  std::string text = job::write_block(body);
  parse_confined(text, file_name);
  return text;
}

}  // namespace exec

std::string Executable::dump() const {
  return exec::dumped(ExecutableAccess::state(*this).definition, exec::constants_file).first;
}

void Executable::dump(const std::string& path) const {
  const std::string stem = path.ends_with(".tg") ? path.substr(0, path.size() - 3) : path;
  const std::string beside = stem + "." + exec::constants_file;
  const auto [text, loaded] = exec::dumped(ExecutableAccess::state(*this).definition, beside);
  io::DraftFile job(path, text);
  if (!loaded.empty()) {
    io::DraftFile constants(beside, "");
    exec::write_safetensors(constants.path(), beside, loaded);
    FileLedger::note_save(beside);
    constants.commit();
  }
  FileLedger::note_save(path);
  job.commit();
}

}  // namespace tegula
