#include <algorithm>

#include "launcher/train/config.hpp"

namespace tegula::launcher::train {
namespace {

struct ScheduleKind {
  std::string_view name;
  Names keys;
  /// `steps` is how long it lasts.
  nn::Schedule (*make)(Settings&, Index steps);
};

/// A default of `steps` follows `epochs`, so one that is given stays in the identity.
Index length_of(Settings& given, Index steps_left) {
  return given.has("steps") ? given.count("steps") : std::max<Index>(1, steps_left);
}

nn::RampOptions ramp_of(Settings& given) {
  const nn::RampOptions usual;
  return {given.number("start_factor", not_negative, usual.start_factor),
          given.number("end_factor", not_negative, usual.end_factor)};
}

nn::Schedule make_sequence(Settings& given, Index steps);

const std::vector<ScheduleKind> kinds{
    {"constant",
     {"factor", "steps"},
     [](Settings& given, Index /*steps*/) {
       return nn::constant_schedule(given.number("factor", not_negative, 1));
     }},
    {"step",
     {"step_size", "gamma", "steps"},
     [](Settings& given, Index /*steps*/) {
       return nn::step_schedule(given.count("step_size"), given.number("gamma", positive, 0.1));
     }},
    {"exponential",
     {"gamma", "steps"},
     [](Settings& given, Index /*steps*/) {
       return nn::exponential_schedule(given.number("gamma", positive));
     }},
    {"linear",
     {"steps", "start_factor", "end_factor"},
     [](Settings& given, Index steps) { return nn::linear_schedule(steps, ramp_of(given)); }},
    {"cosine",
     {"steps", "start_factor", "end_factor"},
     [](Settings& given, Index steps) { return nn::cosine_schedule(steps, ramp_of(given)); }},
    {"warmup",
     {"steps"},
     [](Settings& given, Index /*steps*/) { return nn::warmup_schedule(given.count("steps")); }},
    {"sequence", {"phases"}, make_sequence}};

nn::Schedule make_sequence(Settings& given, Index steps) {
  const Setting& list = given.at("phases");
  if (!list.items || list.items->empty()) {
    list.refuse_value(R"-(a list such as ["warmup(100)", "cosine()"])-");
  }
  std::vector<nn::SchedulePhase> phases;
  for (const Setting& item : *list.items) {
    Settings call = Settings::of_call(item);
    const ScheduleKind& kind = entry_named(kinds, call.callee(), "schedule", item.where);
    call.expect(kind.keys);
    const Index length =
        &item == &list.items->back() ? length_of(call, steps) : call.count("steps");
    phases.push_back({kind.make(call, length), length});
    steps = std::max<Index>(0, steps - length);
  }
  return nn::sequence_schedule(std::move(phases));
}

}  // namespace

nn::Schedule read_schedule(Settings& table, Index steps) {
  const ScheduleKind& kind =
      kind_of_table(kinds, table, "schedule", {"name", "warmup"}, "constant");
  const Index warmup = table.count("warmup", 0, 0);
  return table.blame([&] {
    const nn::Schedule schedule = kind.make(table, length_of(table, steps - warmup));
    return warmup > 0 ? nn::warmup_schedule(warmup, schedule) : schedule;
  });
}

}  // namespace tegula::launcher::train
