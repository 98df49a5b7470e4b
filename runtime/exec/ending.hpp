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
  using Programs = boost::container::small_vector<std::shared_ptr<const job::Program>, 1>;

  /// `programs` are the runs' jobs, for errors.
  Ending(std::shared_ptr<Outcome> outcome, Programs programs)
      : outcome_(std::move(outcome)), programs_(std::move(programs)) {}

  bool has_succeeded() const {
    return !is_given_up_ && outcome_->settled() && !outcome_->failure();
  }
  bool has_failed() const { return is_given_up_ || (outcome_->settled() && outcome_->failure()); }
  /// Waits as the program does, and throws what failed.
  void wait() const;
  /// Takes the runs for failed, however they end.
  void give_up() { is_given_up_ = true; }
  /// Waits, on any thread, and gives their failure, which stays unseen by the program.
  std::optional<Error> block() const;

 private:
  Error located(const Error& error) const;

  std::shared_ptr<Outcome> outcome_;
  Programs programs_;
  bool is_given_up_ = false;
};

}  // namespace tegula::exec
