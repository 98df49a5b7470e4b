#include "graph/call.hpp"

#include "graph/history.hpp"

namespace tegula {
namespace {

thread_local const Call* innermost_call = nullptr;
thread_local CallListener* current_listener = nullptr;

}  // namespace

bool is_tracked(const Tensor& tensor) { return TensorAccess::history(tensor) != nullptr; }

bool is_tracked(const Dynamic& value) {
  if (const auto* sequence = value.as<Sequence>()) return is_tracked(sequence->items);
  return value.as<Tensor>() != nullptr && is_tracked(*value.as<Tensor>());
}

Dynamic recorded(const Dynamic& value) { return value; }

Dynamic recorded(const Tensor& tensor) { return tensor.has_value() ? tensor : Dynamic(); }

Dynamic recorded(const Operand& operand) {
  return operand.is_number() ? recorded(operand.number()) : Dynamic(operand.tensor());
}

Dynamic recorded(Scalar number) {
  switch (number.dtype()) {
    case DType::boolean:
      return number.as<bool>();
    case DType::int64:
      return number.as<Index>();
    case DType::uint64:
      return std::to_string(number.as<std::uint64_t>());
    default:
      return number.as<double>();
  }
}

Dynamic recorded(DType dtype) { return std::string(name_of(dtype)); }

Dynamic recorded(const std::string& text) { return text; }

struct Call::Open {
  /// For the listener.
  std::vector<Dynamic> arguments;
  std::shared_ptr<Record> record;
};

Call::Call(Entering entering)
    : name_(entering.name),
      outer_(std::exchange(innermost_call, this)),
      is_heard_(outer_ == nullptr && current_listener != nullptr),
      is_within_step_(outer_ != nullptr && outer_->is_within_step_) {}

Call::~Call() { innermost_call = outer_; }

void Call::open(std::vector<Dynamic> arguments) {
  if (is_within_step_) return;
  open_ = std::make_unique<Open>();
  if (is_heard_) open_->arguments = arguments;
  if (!is_tracked(arguments)) return;
  const Gradient* rule = find_gradient(name_);
  open_->record = std::make_shared<Record>(name_, rule, std::move(arguments));
  is_within_step_ = rule != nullptr;
}

Tensor Call::returns(Tensor result) const {
  if (!open_) return result;
  if (open_->record) attach(open_->record, {&result, 1});
  if (is_heard_) current_listener->heard(name_, std::move(open_->arguments), result);
  return result;
}

std::vector<Tensor> Call::returns(std::vector<Tensor> results) const {
  if (!open_) return results;
  if (open_->record) attach(open_->record, results);
  if (is_heard_) {
    current_listener->heard(name_, std::move(open_->arguments),
                            Sequence{{results.begin(), results.end()}, true});
  }
  return results;
}

void Call::returns() const {
  if (is_heard_) current_listener->heard(name_, std::move(open_->arguments), None{});
}

std::string_view Call::innermost() {
  return innermost_call == nullptr ? std::string_view() : innermost_call->name_;
}

bool Call::is_within_step() { return innermost_call != nullptr && innermost_call->is_within_step_; }

Listening::Listening(CallListener* listener)
    : former_listener_(std::exchange(current_listener, listener)),
      former_call_(std::exchange(innermost_call, nullptr)) {}

Listening::~Listening() {
  current_listener = former_listener_;
  innermost_call = former_call_;
}

void Listening::report_node(const Tensor& value) {
  CallListener* listener = current_listener;
  if (listener == nullptr || innermost_call != nullptr) return;
  const Listening silence(nullptr);
  listener->made(value);
}

HandleKey key_of(const Tensor& tensor) {
  return {TensorAccess::node(tensor).get(), TensorAccess::history(tensor).get()};
}

}  // namespace tegula
