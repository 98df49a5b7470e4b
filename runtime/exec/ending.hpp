#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <optional>

#include "graph/submission.hpp"
#include "job/syntax.hpp"

namespace tegula::exec {

/// How runs that were started together end. It holds no tensor, so any thread may drop it.
class Ending {
 public:
  /// Adds a run. `program` is its job, for errors, if it has one.
  void add(std::shared_ptr<Outcome> outcome, std::shared_ptr<const job::Program> program = nullptr);

  bool has_ended() const;
  bool has_succeeded() const { return has_ended() && !has_failed(); }
  bool has_failed() const;
  /// Waits as the program does, but throws nothing.
  void wait_quietly() const;
  /// Waits as the program does, and throws what failed.
  void wait() const;
  /// Takes the runs for failed, however they end.
  void give_up() { is_given_up_ = true; }
  /// Waits, on any thread, for runs that have been started, and gives their failure, which stays
  /// unseen by the program.
  std::optional<Error> block() const;

 private:
  Error located(const Error& error) const;

  struct Run {
    std::shared_ptr<Outcome> outcome;
    std::shared_ptr<const job::Program> program;
  };

  boost::container::small_vector<Run, 1> runs_;
  bool is_given_up_ = false;
};

}  // namespace tegula::exec
