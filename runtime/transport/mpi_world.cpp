#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <list>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "transport/launch.hpp"
#include "transport/mpi_life.hpp"
#include "transport/send_window.hpp"
#include "transport/transport.hpp"

// MPI's errors keep their default of ending the job: Open MPI cannot go on after one anyway.

namespace tegula {
namespace {

/// A short message fits a receive that is always posted, which is faster than probing. A longer
/// one is announced by a short one, with its length negated, and follows under its own tag.
enum Tag : int { short_tag, long_tag, tile_tag };
constexpr std::size_t short_words = 500;
/// MPI counts in `int`.
constexpr Index longest_piece = gibibyte;

using Clock = std::chrono::steady_clock;
/// A tile's pieces share it, and it comes back when the last is done.
using Token = std::shared_ptr<void*>;

bool is_done(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

// That checker knows neither persistent requests nor those that a test completes.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm communicator) : communicator_(communicator) {
    MPI_Recv_init(inbox_.data(), short_words, MPI_INT64_T, MPI_ANY_SOURCE, short_tag, communicator_,
                  &listening_);
    MPI_Start(&listening_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    MPI_Cancel(&listening_);
    MPI_Wait(&listening_, MPI_STATUS_IGNORE);
    MPI_Request_free(&listening_);
  }

  void send(Rank to, Words message) override {
    const bool is_long = message.size() > short_words;
    if (is_long) send(to, {-std::ssize(message)});
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(message.data(), static_cast<int>(message.size()), MPI_INT64_T, to,
              is_long ? long_tag : short_tag, communicator_, &request);
    if (!is_done(request)) track(request, {std::move(message), nullptr});
  }

  void send_tile(Rank to, TileBytes bytes, void* token) override {
    if (Link* link = link_to(to)) {
      link->waiting.splice(link->waiting.end(), cut(to, bytes, token));
      feed(*link);
      return;
    }
    for (const Piece& piece : cut(to, bytes, token)) start_piece(MPI_Isend, to, piece, {});
  }

  void receive_tile(Rank from, TileBytes bytes, void* token) override {
    for (const Piece& piece : cut(from, bytes, token)) start_piece(MPI_Irecv, from, piece, {});
  }

  void poll(Arrivals& arrivals) override {
    listen(arrivals);
    while (!incoming_.empty() &&
           (incoming_.front().request == MPI_REQUEST_NULL || is_done(incoming_.front().request))) {
      arrivals.messages.emplace_back(incoming_.front().from, std::move(incoming_.front().words));
      incoming_.pop_front();
    }
    if (!requests_.empty()) reap(arrivals);
  }

  bool busy() const override { return !requests_.empty() || !incoming_.empty(); }

  void add_link(Rank peer) { links_.emplace(peer, Link{peer}); }

 private:
  struct Incoming {
    Rank from;
    Words words;
    MPI_Request request;
  };
  struct Piece {
    TileBytes bytes;
    Token token;
  };
  /// The way to a rank on another machine.
  struct Link {
    Rank peer;
    SendWindow window{};
    std::list<Piece> waiting{};
  };
  /// What a request keeps alive, and for a piece on a link what its window must know.
  struct Pending {
    Words message{};
    Token token{};
    Link* link = nullptr;
    Index bytes = 0;
    Clock::time_point start{};
  };

  void track(MPI_Request request, Pending pending) {
    requests_.push_back(request);
    pending_.push_back(std::move(pending));
  }

  Link* link_to(Rank peer) {
    const auto found = links_.find(peer);
    return found == links_.end() ? nullptr : &found->second;
  }

  /// Both ends cut a tile alike.
  std::list<Piece> cut(Rank peer, TileBytes bytes, void* token) {
    const Index most = link_to(peer) != nullptr ? SendWindow::piece_bytes : longest_piece;
    const auto shared_token = std::make_shared<void*>(token);
    std::list<Piece> pieces;
    for (Index offset = 0; offset == 0 || offset < bytes.size; offset += most) {
      pieces.push_back({{bytes.data + offset, std::min(most, bytes.size - offset)}, shared_token});
    }
    return pieces;
  }

  void start_piece(auto start, Rank peer, const Piece& piece, Pending pending) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(piece.bytes.data, static_cast<int>(piece.bytes.size), MPI_BYTE, peer, tile_tag,
          communicator_, &request);
    pending.token = piece.token;
    track(request, std::move(pending));
  }

  void feed(Link& link) {
    for (; !link.waiting.empty() && link.window.has_room(); link.waiting.pop_front()) {
      const Piece& piece = link.waiting.front();
      link.window.start(piece.bytes.size);
      start_piece(MPI_Isend, link.peer, piece,
                  {.link = &link, .bytes = piece.bytes.size, .start = Clock::now()});
    }
  }

  /// A short message arrives at once, unless a long one is still on its way before it.
  void listen(Arrivals& arrivals) {
    for (std::size_t heard = 0; heard < most_messages_per_poll; ++heard) {
      int done = 0;
      MPI_Status status;
      MPI_Test(&listening_, &done, &status);
      if (done == 0) return;
      int count = 0;
      MPI_Get_count(&status, MPI_INT64_T, &count);
      Words words(inbox_.begin(), inbox_.begin() + count);
      MPI_Start(&listening_);
      if (words[0] >= 0 && incoming_.empty()) {
        arrivals.messages.emplace_back(status.MPI_SOURCE, std::move(words));
        continue;
      }
      Incoming& message =
          incoming_.emplace_back(Incoming{status.MPI_SOURCE, std::move(words), MPI_REQUEST_NULL});
      if (message.words[0] >= 0) continue;
      message.words.resize(static_cast<std::size_t>(-message.words[0]));
      MPI_Irecv(message.words.data(), static_cast<int>(message.words.size()), MPI_INT64_T,
                message.from, long_tag, communicator_, &message.request);
    }
  }

  void reap(Arrivals& arrivals) {
    int count = 0;
    finished_.resize(requests_.size());
    MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, finished_.data(),
                 MPI_STATUSES_IGNORE);
    // From the back, so that filling a gap never moves another finished request.
    std::sort(finished_.begin(), finished_.begin() + count, std::greater<>());
    for (const int position : std::span(finished_).first(static_cast<std::size_t>(count))) {
      const auto index = static_cast<std::size_t>(position);
      std::swap(requests_[index], requests_.back());
      std::swap(pending_[index], pending_.back());
      const Pending done = std::move(pending_.back());
      requests_.pop_back();
      pending_.pop_back();
      if (done.token.use_count() == 1) arrivals.shipped.push_back(*done.token);
      if (done.link == nullptr) continue;
      done.link->window.finish(done.bytes, Clock::now() - done.start, !done.link->waiting.empty());
      feed(*done.link);
    }
  }

  MPI_Comm communicator_;
  Words inbox_ = Words(short_words);
  MPI_Request listening_ = MPI_REQUEST_NULL;
  std::deque<Incoming> incoming_;
  std::vector<MPI_Request> requests_;
  std::vector<Pending> pending_;
  std::vector<int> finished_;
  std::unordered_map<Rank, Link> links_;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

class MpiWorld final : public World {
 public:
  explicit MpiWorld(std::optional<int> handle) : has_every_rank_(!handle) {
    start_mpi();
    MPI_Comm given = handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD;
    if (given == nullptr || given == MPI_COMM_NULL) refuse("the session's communicator is null");
    MPI_Comm_size(given, &size_);
    const std::optional<Launched> launch = find_launch();
    if (!handle && size_ == 1 && launch && launch->copies > 1) refuse_lone_copies(*launch);
    MPI_Comm_dup(given, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    transport_.emplace(communicator_);
    note_open_world(true);
  }
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld() override {
    transport_.reset();
    if (!has_every_rank_ || !keep_for_exit(MPI_Comm_c2f(communicator_)))
      MPI_Comm_free(&communicator_);
    note_open_world(false);
  }

  Rank size() const override { return size_; }
  std::vector<Rank> own_ranks() const override { return {rank_}; }
  Transport& transport(Rank /*rank*/) override { return *transport_; }
  void note_distant(Rank rank) override { transport_->add_link(rank); }

  std::vector<Words> all_gather(const Words& own) override {
    const auto ranks = static_cast<std::size_t>(size_);
    const auto own_count = static_cast<int>(own.size());
    std::vector<int> counts(ranks);
    MPI_Allgather(&own_count, 1, MPI_INT, counts.data(), 1, MPI_INT, communicator_);
    std::vector<int> starts(ranks + 1);
    for (std::size_t i = 0; i < ranks; ++i) starts[i + 1] = starts[i] + counts[i];
    Words all(static_cast<std::size_t>(starts.back()));
    MPI_Allgatherv(own.data(), own_count, MPI_INT64_T, all.data(), counts.data(), starts.data(),
                   MPI_INT64_T, communicator_);
    std::vector<Words> gathered;
    for (std::size_t i = 0; i < ranks; ++i) {
      gathered.emplace_back(all.begin() + starts[i], all.begin() + starts[i + 1]);
    }
    return gathered;
  }

  [[noreturn]] void abort() override {
    MPI_Abort(communicator_, 1);
    std::_Exit(1);
  }

 private:
  bool has_every_rank_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  Rank rank_ = 0;
  Rank size_ = 0;
  std::optional<MpiTransport> transport_;
};

}  // namespace

std::unique_ptr<World> make_mpi_world(std::optional<int> communicator) {
  return std::make_unique<MpiWorld>(communicator);
}

}  // namespace tegula
