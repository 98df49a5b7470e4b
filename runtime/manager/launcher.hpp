#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "manager/order_writer.hpp"
#include "manager/plan.hpp"

namespace tegula {

/// A plan that the workers hold.
struct InstalledPlan {
  /// What an input was bound to in the last run.
  struct Bound {
    ValueId value{};
    Index copies_dropped = -1;
  };

  PlanId id{};
  /// Less its parts, which the workers have.
  Plan plan;
  std::vector<Bound> bound;
};

/// The manager's side of replay. A run costs it a few words for each input and output, since the
/// tiles of an output are one *block*: they have ids in a row, and no records until a task reads
/// one.
class Launcher {
 public:
  Launcher(const Cluster& cluster, std::shared_ptr<const Policies> policies, OrderWriter& writer);

  /// Plans and installs the run's function at first use. Null if it is to be tiled instead.
  InstalledPlan* plan_for(const std::shared_ptr<const Step>& run, bool observed);

  struct Operands {
    /// Of those of a run's operands that have to be named one by one.
    std::vector<std::vector<Tile>> tiles;
    /// From before they were read: a tile that was dropped since then lives only as long as this.
    Index copies_dropped;

    bool has(std::size_t operand) const { return !tiles.empty() && !tiles[operand].empty(); }
  };
  /// May suspend the tiler.
  Operands read_operands(const InstalledPlan& installed, const RunRequest& request) const;
  /// Gives a block for each output.
  void launch(InstalledPlan& installed, const RunRequest& request, const Operands& operands,
              TaskRef ref, Tiles& blocks);
  Tile borrow(const Tile& lender, Index tile);

  using Dispatch = std::variant<std::pair<Rank, Batch>, std::pair<Rank, PlanPart>, Launch>;
  /// What is to be sent, in order, ahead of what the outbox holds.
  std::vector<Dispatch>& dispatches();

 private:
  struct Block final : PlannedTile {
    void release() noexcept override { launcher->released_.push_back(this); }

    Launcher* launcher = nullptr;
    /// Keeps the plan installed.
    std::shared_ptr<const void> trace;
    const InstalledPlan* installed = nullptr;
    const Step* step = nullptr;
    Index output = 0;
    CopyId first{};
    TaskRef producer;
  };
  /// A trace, and whether its plan is observed.
  using Key = std::pair<const void*, bool>;
  struct Known {
    std::weak_ptr<const void> trace;
    std::optional<InstalledPlan> installed;
  };

  bool lies_at_ports(const TiledValue& value, const Plan::Input& input) const;
  bool is_bound_whole(const InstalledPlan& installed, const RunRequest& request,
                      std::size_t operand) const;
  void add_item(const InstalledPlan& installed, const LaunchItem& item);
  void count_bytes(const Step& step, Index sign);
  void free_released();
  /// Looks at no more than `most` plans, going on from where it last stopped.
  void uninstall_unused(std::size_t most);

  const Cluster& cluster_;
  std::shared_ptr<const Policies> policies_;
  OrderWriter& writer_;
  std::map<Key, Known> known_;
  Key next_to_check_;
  PlanId last_plan_{};
  std::deque<Block> blocks_;
  std::vector<Block*> unused_;
  /// A tile may be let go in the middle of an order, so freeing it waits.
  std::vector<Block*> released_;
  std::vector<Dispatch> dispatches_;
  Words bindings_;
};

}  // namespace tegula
