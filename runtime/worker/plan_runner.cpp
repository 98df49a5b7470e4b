#include "worker/plan_runner.hpp"

#include <algorithm>

#include <tegula/error.hpp>

#include "worker/device_plan.hpp"

namespace tegula {

void PlanRunner::install(PlanPart part) {
  Installed& plan = plans_[part.plan];
  plan.batch = part.batch;
  plan.ports.resize(part.ports.size());
  plan.part = std::move(part);
}

void PlanRunner::bind(Installed& plan, WordSpan bindings) {
  const std::vector<PlanTile>& ports = plan.part.ports;
  std::size_t port = 0;
  for (Index input = 0; !bindings.empty(); ++input) {
    const auto binding = take<Binding>(bindings);
    const CopyId first = binding == Binding::block ? take<CopyId>(bindings) : CopyId{};
    const WordSpan list = binding == Binding::list ? take<WordSpan>(bindings) : WordSpan{};
    for (; port < ports.size() && ports[port].value == input; ++port) {
      if (binding == Binding::block) plan.ports[port] = advanced(first, ports[port].index);
      if (binding == Binding::list) {
        plan.ports[port] = static_cast<CopyId>(list[static_cast<std::size_t>(ports[port].index)]);
      }
    }
  }
}

void PlanRunner::fit_to_device(Installed& plan) {
  const std::vector<Order>& orders = plan.part.batch.orders;
  const auto first = std::find_if(orders.begin(), orders.end(), [](const Order& order) {
    return order.device != DeviceKind::cpu;
  });
  if (first == orders.end()) return;
  std::vector<Index> port_bytes;
  port_bytes.reserve(plan.ports.size());
  for (const CopyId port : plan.ports) port_bytes.push_back(worker_.bytes_of(port));
  try {
    const DeviceStore* store = worker_.open_device(first->device);
    if (store != nullptr) plan.series = join_on_device(plan.part, port_bytes, *store);
    plan.batch = plan.part.batch;
  } catch (const Error&) {
    // The orders stay apart, and the one that meets the same error reports it.
  }
}

void PlanRunner::relocate(Installed& plan, const LaunchItem& run) {
  const Batch& relative = plan.part.batch;
  Batch& batch = plan.batch;
  const auto first_port = static_cast<std::size_t>(plan.part.first_port);
  const auto absolute = [&](CopyId id) {
    const auto position = static_cast<std::size_t>(id);
    return position < first_port ? advanced(run.first_copy, static_cast<Index>(position))
                                 : plan.ports[position - first_port];
  };
  std::transform(relative.inputs.begin(), relative.inputs.end(), batch.inputs.begin(), absolute);
  std::transform(relative.frees.begin(), relative.frees.end(), batch.frees.begin(), absolute);
  for (std::size_t i = 0; i < relative.outputs.size(); ++i) {
    batch.outputs[i].id = absolute(relative.outputs[i].id);
  }
  std::size_t argument = 0;
  for (std::size_t i = 0; i < relative.orders.size(); ++i) {
    const Order& order = relative.orders[i];
    batch.orders[i].number = advanced(run.first_number, static_cast<Index>(order.number));
    if (order.kind == OrderKind::send) {
      batch.arguments[argument] =
          static_cast<Word>(absolute(static_cast<CopyId>(relative.arguments[argument])));
    }
    argument += order.argument_count;
  }
}

void PlanRunner::launch(WordSpan items) {
  while (!items.empty()) {
    const auto item = take<LaunchItem>(items);
    Installed& plan = plans_.at(item.plan);
    switch (item.kind) {
      case LaunchItem::Kind::run:
        bind(plan, item.bindings);
        if (std::exchange(plan.part.may_join, false)) fit_to_device(plan);
        relocate(plan, item);
        worker_.queue_run(plan.batch, item.ticket, plan.series);
        break;
      case LaunchItem::Kind::free_output: {
        const auto by_value = [](const PlanTile& a, const PlanTile& b) {
          return a.value < b.value;
        };
        const std::vector<PlanTile>& all = plan.part.outputs;
        const auto [first, end] =
            std::equal_range(all.begin(), all.end(), PlanTile{item.output, 0}, by_value);
        for (auto tile = first; tile != end; ++tile) {
          worker_.free(advanced(item.first_copy, tile->index));
        }
        break;
      }
      case LaunchItem::Kind::uninstall:
        plans_.erase(item.plan);
        break;
    }
  }
  // Only now, so that a run can take over the buffers of inputs that a later item frees.
  worker_.admit_all();
}

}  // namespace tegula
