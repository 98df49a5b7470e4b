#include "tests/support/faulty_op.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include <tegula/user_op.hpp>

namespace tegula::testing {
namespace {

std::atomic<bool> gate_is_open = true;
std::atomic<int> arrivals = 0;

void copy_tile(OpCall& call) {
  const auto x = call.input<double>(0);
  std::copy(x.begin(), x.end(), call.result<double>().begin());
}

void copy_or_throw(OpCall& call) {
  const auto x = call.input<double>(0);
  if (std::count(x.begin(), x.end(), call.parameters[0]) > 0) throw std::range_error("bad element");
  copy_tile(call);
}

void copy_after_gate(OpCall& call) {
  ++arrivals;
  gate_is_open.wait(false);
  copy_tile(call);
}

}  // namespace

void register_test_ops() {
  static bool done = false;
  if (std::exchange(done, true)) return;
  register_op("fail_at", {copy_or_throw});
  register_op("behind_gate", {copy_after_gate});
}

Tensor fail_at(Tensor x, double element) { return apply_op("fail_at", {std::move(x)}, {element}); }

Tensor behind_gate(Tensor x) {
  gate_is_open = false;
  arrivals = 0;
  return apply_op("behind_gate", {std::move(x)});
}

void open_gate() {
  gate_is_open = true;
  gate_is_open.notify_all();
}

int kernels_at_gate() { return arrivals; }

}  // namespace tegula::testing
