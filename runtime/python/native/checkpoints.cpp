#include <tegula/checkpoint.hpp>

#include "python/native/binding.hpp"

// Checkpoints, and requests to stop.

namespace tegula::python {

template <>
constexpr bool is_boxed<Checkpoints> = true;

namespace {

std::string save_checkpoint(Checkpoints& checkpoints, const Fields& fields) {
  NamedValues values;
  for (const auto& [name, value] : fields) {
    if (const auto* tensor = value.as<Tensor>()) {
      values[name] = *tensor;
    } else if (const auto* text = value.as<std::string>()) {
      values[name] = *text;
    } else if (const auto* real = value.as<double>()) {
      values[name] = *real;
    } else if (const auto* whole = value.as<Index>()) {
      values[name] = *whole;
    } else {
      refuse_argument(value, {"checkpoint", name}, "a tensor, an int, a float or a string");
    }
  }
  return checkpoints.save(values);
}

std::optional<Fields> restore_checkpoint(Checkpoints& checkpoints) {
  const std::optional<NamedValues> values = checkpoints.restore();
  if (!values) return std::nullopt;
  Fields fields;
  for (const auto& [name, value] : *values) {
    fields[name] = std::visit([](const auto& held) { return Dynamic(held); }, value);
  }
  return fields;
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  Binder binder(module, true);
  binder.add("open_checkpoints(folder, resume, keep, every_seconds, identity)",
             [](const std::string& folder, bool resume, Index keep, double every, Texts identity) {
               return Checkpoints(folder, {resume, keep, every, std::move(identity)});
             });
  binder.add("save_checkpoint(checkpoints, values)", save_checkpoint);
  binder.add("restore_checkpoint(checkpoints)", restore_checkpoint);
  binder.add("is_due(checkpoints)", [](Checkpoints& checkpoints) { return checkpoints.is_due(); });
  binder.add("stop_requested()", stop_requested);
}

}  // namespace tegula::python
