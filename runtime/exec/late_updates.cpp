#include "exec/late_updates.hpp"

#include <utility>

#include <tegula/executable.hpp>

#include "exec/variable_access.hpp"

namespace tegula::exec {
namespace {

LateUpdates* newest = nullptr;

}  // namespace

LateUpdates::LateUpdates() : outer_(std::exchange(newest, this)) {}

LateUpdates::~LateUpdates() { newest = outer_; }

LateUpdates::Written* LateUpdates::find(const Variable& slot) {
  if (newest == nullptr) return nullptr;
  for (Written& written : newest->written_) {
    if (VariableAccess::same(written.slot, slot)) return &written;
  }
  return nullptr;
}

void LateUpdates::write(const Variable& slot, Tensor value) {
  if (Written* written = find(slot)) {
    written->value = std::move(value);
  } else if (newest != nullptr) {
    newest->written_.push_back({slot, std::move(value)});
  } else {
    update(slot, std::move(value));
  }
}

Tensor LateUpdates::read(const Variable& slot) {
  const Written* written = find(slot);
  return written != nullptr ? written->value : slot.value();
}

void LateUpdates::flush() {
  for (Written& written : written_) update(written.slot, std::move(written.value));
  written_.clear();
}

}  // namespace tegula::exec
