#include <algorithm>

#include <tegula/gradients.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "import/format.hpp"
#include "import/op_table.hpp"
#include "ops/function_table.hpp"

// `onnx_op` and its kin, by which jobs call the ops of a format's table.

namespace tegula::import {
namespace {

using Arguments = std::span<Dynamic>;

void for_each_tensor(Arguments values, const std::function<void(Tensor&)>& visit) {
  for (Dynamic& value : values) {
    if (auto* tensor = value.as<Tensor>()) visit(*tensor);
    if (auto* list = value.as<Sequence>()) for_each_tensor(list->items, visit);
  }
}

NodeCall node_in(const Function& function, Arguments arguments) {
  constexpr Index most_outputs = 1 << 16;
  const auto version = from_dynamic<Index>(arguments[1], {function.name, "version"});
  const auto outputs = from_dynamic<Index>(arguments[3], {function.name, "outputs"});
  if (outputs < 1 || outputs > most_outputs) {
    refuse("{}: outputs must be from 1 to {}, not {}", function.name, most_outputs, outputs);
  }
  NodeCall::Attributes attributes;
  for (const Dynamic& item : arguments[4].as<Sequence>()->items) {
    const std::vector<Dynamic>& pair = item.as<Sequence>()->items;
    attributes.emplace_back(*pair[0].as<std::string>(), pair[1]);
  }
  return {from_dynamic<std::string>(arguments[0], {function.name, "op"}),
          static_cast<int>(std::clamp<Index>(version, 0, std::numeric_limits<int>::max())),
          arguments[2].as<Sequence>()->items, std::move(attributes),
          static_cast<std::size_t>(outputs)};
}

/// A few bytes of a file can ask for a value that would fill the disk.
void require_room(Arguments arguments, const std::vector<Tensor>& results) {
  Index most = session_capacity();
  for_each_tensor(
      arguments, [&most](Tensor& x) { most = std::max(most, x.size() * size_of(DType::float64)); });
  for (const Tensor& result : results) {
    if (!result.has_value() || step_of(result).bytes() <= most) continue;
    refuse("a result of shape {} would take {}; memory and spill space hold at most {}",
           to_string(result.shape()), describe_size(step_of(result).bytes()),
           describe_size(session_capacity()));
  }
}

Dynamic call_from_job(std::string_view format, const Function& function, Arguments arguments) {
  std::vector<Tensor> results;
  {
    // What the op calls is not for a listener, who hears of the op as a whole.
    const Call whole(function.name);
    results = call_op(format, node_in(function, arguments));
  }
  require_room(arguments, results);
  // Results that owe nothing to tracked operands, such as a shape, must not look like dead ends.
  if (!is_tracked(results)) {
    for_each_tensor(arguments, [](Tensor& x) {
      if (is_tracked(x)) x = stop_gradient(std::move(x));
    });
  }
  const Call call(function.name, arguments[0], arguments[1], arguments[2], arguments[3],
                  arguments[4]);
  if (results.size() == 1) return call.returns(std::move(results.front()));
  return to_dynamic(call.returns(std::move(results)));
}

void list_functions(FunctionList& list) {
  for (const Format& format : all_formats()) {
    const std::string name = fmt::format("{}_op", format.name);
    list.functions.push_back(
        {.name = name,
         .family = {},
         .signature = name + "(op, version, *inputs, outputs=1, **attributes)",
         .summary = fmt::format("One op of {}, as of that opset. Several outputs make a tuple.",
                                format.title),
         .examples = {},
         .parameters = {{"op", std::nullopt},
                        {"version", std::nullopt},
                        {"inputs", std::nullopt, true},
                        {"outputs", Dynamic(Index{1})},
                        {"*attributes", std::nullopt, true}},
         .body = [table = format.name](const Function& function, Arguments arguments) {
           return call_from_job(table, function, arguments);
         }});
  }
}

const Family family{"Imported models", list_functions};

}  // namespace
}  // namespace tegula::import
