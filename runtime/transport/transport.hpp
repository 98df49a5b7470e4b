#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/kernel.hpp"

namespace tegula {

/// A poll takes no more off the network, so that a flood cannot keep its thread from tasks.
constexpr std::size_t most_messages_per_poll = 64;

/// What a poll found.
struct Arrivals {
  std::vector<std::pair<Rank, Words>> messages;
  /// The tokens of tiles that have been wholly sent or received.
  std::vector<void*> shipped;
};

/// Carries messages and tiles between ranks. Between two ranks, messages keep their order, and so
/// do tiles. No call blocks, and calls on one object must not overlap.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void send(Rank to, Words message) = 0;
  /// The bytes must stay until `token` comes back from `poll`.
  virtual void send_tile(Rank to, TileBytes bytes, void* token) = 0;
  virtual void receive_tile(Rank from, TileBytes bytes, void* token) = 0;
  /// `arrivals` must be empty.
  virtual void poll(Arrivals& arrivals) = 0;
  /// Whether something that it has started needs more polls.
  virtual bool busy() const = 0;
};

/// The ranks of a job, as one process sees them at start-up.
class World {
 public:
  virtual ~World() = default;

  virtual Rank size() const = 0;
  /// The ranks that this process runs: one under MPI, and otherwise all.
  virtual std::vector<Rank> own_ranks() const = 0;
  /// Collective. Gives every rank's words; a process speaks for all its own ranks.
  virtual std::vector<Words> all_gather(const Words& own) = 0;
  virtual Transport& transport(Rank rank) = 0;
  /// Says that a rank is on another machine. Both ranks must say so before they trade a tile.
  virtual void note_distant(Rank /*rank*/) {}
  /// Ends every rank, after a fault that leaves no orderly way.
  [[noreturn]] virtual void abort() = 0;

  /// Keeps something that must last as long as the session.
  void keep(std::shared_ptr<void> thing) { kept_.push_back(std::move(thing)); }

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

/// Ranks that are threads of this process.
std::unique_ptr<World> make_local_world(Rank ranks);
/// The ranks of a communicator given by its Fortran handle, or else of `MPI_COMM_WORLD`.
/// Initialises MPI if need be, and then finalises it when the process ends.
std::unique_ptr<World> make_mpi_world(std::optional<int> communicator);
bool mpi_is_initialised();
/// Whether the program, and not Tegula, initialised MPI.
bool program_owns_mpi();

}  // namespace tegula
