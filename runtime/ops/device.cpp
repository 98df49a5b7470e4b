#include <tegula/device.hpp>

#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"

namespace tegula {
namespace {

/// A worker copies a tile to wherever a task reads it, so the move needs no task of its own.
const Op move_op{"to_device", OpKind::cheap, same_tile};

Tensor move_between(Tensor x, Index from, Index to) {
  const Call call("move between devices", x, from, to);
  Step step{&move_op, x.dtype(), grid_of(x), {packed(to)}};
  step.device = static_cast<DeviceKind>(to);
  step.is_placed = true;
  return call.returns(make_node(std::move(step), std::move(x)));
}

void move_back(Backward& step) {
  step.give(0, move_between(step.gradient(), step.plain<Index>(2), step.plain<Index>(1)));
}

const Gradient move_rule{"move between devices", {{}}, move_back};

void list_functions(FunctionList& list) {
  list.add("to_device(x, device)",
           "The same value on cpu, cuda or opencl, where ops on it then run; auto is the job's.",
           {"to_device(x, \"cpu\")"},
           [](Tensor x, const std::string& device) { return to_device(std::move(x), device); });
  list.add("device_of(x)", "The kind of device on which a value lies.", {},
           [](const Tensor& x) { return Dynamic(device_of(x)); });
}

const Family family{"Devices", list_functions};

}  // namespace

Tensor to_device(Tensor x, const std::string& device) {
  const Call call("to_device", x, device);
  const auto from = static_cast<Index>(step_of(x).device);
  const auto to = static_cast<Index>(Graph::current().use_device("to_device", device));
  return call.returns(move_between(std::move(x), from, to));
}

std::string device_of(const Tensor& x) { return std::string(name_of(step_of(x).device)); }

}  // namespace tegula
