#include <atomic>
#include <cstdio>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "session/engine.hpp"
#include "session/session_access.hpp"
#include "session/signals.hpp"
#include "session/stalls/deadline.hpp"
#include "session/stats_file.hpp"
#include "transport/launch.hpp"

namespace tegula {
namespace {

std::atomic<bool> session_is_running = false;
Index session_memory = 0;
Index session_threads = 0;
bool session_is_quiet = false;

void require_no_session() {
  if (session_is_running) refuse("a session is running already, and a process has one at a time");
}

std::unique_ptr<World> choose_world(const Options& options) {
  if (launcher_rank() || mpi_is_initialised()) return make_mpi_world(std::nullopt);
  return make_local_world(static_cast<Rank>(complete_options(options).local_ranks.value_or(1)));
}

/// The program has failed. Effects that it asked for before still commit; the rest is dropped.
void wind_down(Graph& graph) {
  try {
    graph.wait_for_effects();
  } catch (const Error& earlier) {
    fmt::print(stderr, "{}\n", earlier.what());
  }
  graph.cancel();
}

/// Prints the exception that is being handled, and gives the exit status for it.
int report_exception() {
  std::fflush(stdout);
  try {
    throw;
  } catch (const std::exception& error) {
    // At start-up every rank throws the same error.
    if (launcher_rank().value_or(0) == 0) fmt::print(stderr, "{}\n", error.what());
    const auto* own = dynamic_cast<const Error*>(&error);
    return own != nullptr ? own->exit_status() : 1;
  } catch (...) {
    fmt::print(stderr, "the program threw something that is no std::exception\n");
    return 1;
  }
}

}  // namespace

class Session::State {
 public:
  State(std::unique_ptr<World> world, const Options& options)
      : world_(std::move(world)), rank_(world_->own_ranks().front()), ranks_(world_->size()) {
    const Agreement agreement = agree(*world_, options);
    stats_path_ = agreement.options.stats;
    for (const Rank own : world_->own_ranks()) {
      engines_.push_back(std::make_unique<Engine>(own, *world_, agreement));
    }
    if (rank_ == manager_rank) graph_ = Graph::open(*engines_.front(), agreement.graph);
    session_is_quiet = agreement.options.quiet.value_or(false);
    session_memory = session_threads = 0;
    for (const RankFacts& facts : agreement.cluster.ranks) {
      session_memory += facts.budget;
      session_threads += facts.threads;
    }
    if (rank_ != manager_rank) {
      forward_signals([&engine = *engines_.front()](int signal) {
        engine.send_to_program(manager_rank, Channel::collective, {signal_letter, signal});
      });
    }
    session_is_running = true;
  }

  Rank rank() const { return rank_; }
  Rank ranks() const { return ranks_; }

  Engine& engine() {
    if (engines_.empty()) refuse("the session has ended");
    return *engines_.front();
  }
  /// How many processes take part in a collective call: ranks that are threads run no program.
  Rank programs() const { return engines_.size() > 1 ? 1 : ranks_; }

  Stats finish() {
    if (engines_.empty()) return stats_;
    std::exception_ptr unseen;
    if (graph_) {
      try {
        graph_->synchronize();
      } catch (const Error&) {
        unseen = std::current_exception();
      }
      graph_->close();
      engines_.front()->stop_all();
    } else {
      engines_.front()->send_to_program(manager_rank, Channel::leaving, {});
    }
    for (std::size_t i = engines_.size(); i-- > 0;) stats_ = engines_[i]->join();
    const bool has_lost_files = engines_.front()->has_lost_files();
    forward_signals({});
    engines_.clear();
    world_.reset();
    signals_.reset();
    session_is_running = false;
    if (graph_ && stats_path_) write_stats(*stats_path_, stats_);
    if (unseen) std::rethrow_exception(unseen);
    if (has_lost_files) fail("the work is done, but its trace or report is missing");
    return stats_;
  }

 private:
  std::optional<SignalWatch> signals_{std::in_place};
  std::unique_ptr<World> world_;
  Rank rank_;
  Rank ranks_;
  std::vector<std::unique_ptr<Engine>> engines_;
  std::shared_ptr<Graph> graph_;
  std::optional<std::string> stats_path_;
  Stats stats_;
};

Session::Session(const Options& options) {
  require_no_session();
  state_ = std::make_unique<State>(choose_world(options), options);
}

Session::Session(Communicator communicator, const Options& options) {
  require_no_session();
  state_ = std::make_unique<State>(make_mpi_world(communicator.fortran_handle), options);
}

Session::~Session() {
  try {
    state_->finish();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
}

int Session::rank() const { return state_->rank(); }

int Session::ranks() const { return state_->ranks(); }

Stats Session::finish() { return state_->finish(); }

bool SessionAccess::is_running() { return session_is_running; }

Index SessionAccess::memory() { return session_memory; }

Index SessionAccess::threads() { return session_threads; }

bool SessionAccess::is_quiet() { return session_is_quiet; }

std::vector<Words> SessionAccess::gather(Session& session, const Words& own) {
  Engine& engine = session.state_->engine();
  if (session.rank() != manager_rank) {
    engine.send_to_program(manager_rank, Channel::collective, own);
    return {};
  }
  std::vector<Words> all{own};
  for (Rank rank = 1; rank < session.state_->programs(); ++rank) {
    all.push_back(engine.mailbox().take(rank));
  }
  return all;
}

Words SessionAccess::broadcast(Session& session, const Words& words) {
  Engine& engine = session.state_->engine();
  if (session.rank() != manager_rank) return engine.mailbox().take(manager_rank);
  for (Rank rank = 1; rank < session.state_->programs(); ++rank) {
    engine.send_to_program(rank, Channel::collective, words);
  }
  return words;
}

int run(int /*argc*/, char** /*argv*/, const std::function<void()>& program,
        const Options& options) {
  int status = 0;
  try {
    auto starting = watching::start_up_deadline(options);
    Session session(options);
    starting.reset();
    try {
      if (session.rank() == manager_rank) program();
    } catch (...) {
      status = report_exception();
      wind_down(Graph::current());
    }
    session.finish();
  } catch (...) {
    // What fails after the program has is most often the same trouble again.
    if (status == 0) status = report_exception();
    // Were another rank to fail first, the launcher might end rank 0 before it has said why.
    if (launcher_rank().value_or(0) != 0) status = 0;
  }
  return status;
}

void synchronize() { Graph::current().synchronize(); }

void cancel() { Graph::current().cancel(); }

int rank_count() { return session_ranks(); }

}  // namespace tegula
