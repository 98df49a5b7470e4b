#pragma once

#include <boost/container/small_vector.hpp>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include <tegula/error.hpp>

#include "graph/build.hpp"
#include "graph/op.hpp"

// What passes between the graph and the manager.

namespace tegula {

/// An error, and the value at which it arose.
struct Failure {
  Error error;
  ValueId value;
};
using FailurePtr = std::shared_ptr<const Failure>;

/// How a demand ended, for a thread that waits on it.
class detail::Outcome {
 public:
  explicit Outcome(std::weak_ptr<Graph> graph) : graph_(std::move(graph)) {}

  void settle(FailurePtr failure);
  bool settled() const;
  void block() const;
  /// Only once it has settled.
  const FailurePtr& failure() const { return failure_; }
  std::shared_ptr<Graph> graph() const { return graph_.lock(); }

 private:
  std::weak_ptr<Graph> graph_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  bool settled_ = false;
  FailurePtr failure_;
};

struct NewValue {
  ValueId id;
  std::shared_ptr<const Step> step;
  boost::container::small_vector<ValueId, 3> inputs;
  bool is_recipe;
  bool held;
};

/// Something that the program wants done.
struct Demand {
  /// Every tile of this value is made. With none, the demand ends when all earlier ones have.
  std::optional<ValueId> value{};
  std::shared_ptr<Outcome> outcome{};
  std::unique_ptr<Effect> effect{};
};

/// One message to the manager's inbox.
struct Submission {
  std::vector<NewValue> values{};
  std::vector<Demand> demands{};
  /// Values that no later submission can read.
  std::vector<ValueId> freed{};
  /// Drops the work of this and all earlier submissions that has not started.
  bool cancel = false;
  /// The thread that submits it waits next.
  bool is_awaited = false;
};

/// What runs a graph: threads and ranks, or a simulation of them.
class Backend {
 public:
  /// The program has made its first node.
  virtual void begin() = 0;
  virtual void submit(Submission submission) = 0;
  /// Blocks until the outcome has settled. If `urgent`, what it needs goes first.
  virtual void wait(const Outcome& outcome, bool urgent) = 0;
  /// What to throw to one who has waited: the outcome's failure, or one that nobody has seen.
  virtual FailurePtr take_failure(const Outcome& outcome) = 0;

 protected:
  ~Backend() = default;
};

}  // namespace tegula
