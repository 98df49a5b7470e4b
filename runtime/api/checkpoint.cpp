#include <tegula/checkpoint.hpp>

#include "api/checkpoint/store.hpp"
#include "base/fail.hpp"
#include "graph/graph.hpp"

namespace tegula {
namespace {

/// Keeps a loop from running so far ahead of its work that a stop would have long to wait. The
/// rounds go in stretches of about a tenth of a second, and one of those is always under way.
class Pacer {
 public:
  void end_round(Graph& graph) {
    using namespace std::chrono_literals;
    if (++rounds_ < stride_) return;
    const std::shared_ptr<Outcome> before = std::exchange(under_way_, graph.demand(nullptr));
    if (before) {
      graph.wait(*before);
      const auto taken = Clock::now() - start_;
      if (taken < 50ms) stride_ *= 2;
      if (taken > 200ms) stride_ = std::max<Index>(1, stride_ * 200ms / taken);
    }
    rounds_ = 0;
    start_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::shared_ptr<Outcome> under_way_;
  Index stride_ = 1;
  Index rounds_ = 0;
  Clock::time_point start_;
};

}  // namespace

struct Checkpoints::State : checkpoint::Store {
  using Store::Store;
  Pacer pacer;
};

Checkpoints::Checkpoints(const std::string& folder, const CheckpointOptions& options) {
  if (options.keep < 2) refuse("checkpoint: keep must be at least 2, not {}", options.keep);
  state_ = std::make_unique<State>(folder, options);
}

Checkpoints::Checkpoints(Checkpoints&&) noexcept = default;
Checkpoints& Checkpoints::operator=(Checkpoints&&) noexcept = default;
Checkpoints::~Checkpoints() = default;

std::optional<NamedValues> Checkpoints::restore() {
  std::optional<checkpoint::Snapshot> snapshot = state_->restore();
  if (!snapshot) return std::nullopt;
  NamedValues values;
  for (auto& [name, value] : snapshot->values) {
    const auto take = [&named = values[name]]<class Kind>(Kind& held) {
      if constexpr (std::is_same_v<Kind, Tensor> || std::is_same_v<Kind, Index> ||
                    std::is_same_v<Kind, double> || std::is_same_v<Kind, std::string>) {
        named = std::move(held);
      }
    };
    std::visit(take, static_cast<Dynamic::variant&>(value));
  }
  return values;
}

std::string Checkpoints::save(const NamedValues& values) {
  checkpoint::Snapshot snapshot{.seeds_drawn = Graph::current().seeds_drawn()};
  for (const auto& [name, value] : values) {
    if (const auto* tensor = std::get_if<Tensor>(&value); tensor && !tensor->has_value()) {
      refuse("checkpoint: the tensor '{}' holds no value", name);
    }
    snapshot.values[name] = std::visit([](const auto& held) { return Dynamic(held); }, value);
  }
  return state_->save(std::move(snapshot));
}

bool Checkpoints::is_due() {
  Graph::current().seal();
  state_->pacer.end_round(Graph::current());
  return stop_requested() || state_->interval_has_passed();
}

bool stop_requested() {
  listen_for_stop();
  return stop_signal() != 0;
}

}  // namespace tegula
