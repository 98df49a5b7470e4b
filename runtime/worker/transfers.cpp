#include <algorithm>

#include "base/fail.hpp"
#include "worker/worker.hpp"

// A small tile goes at once, inside a note. For a large one the receiver gives credit when it has
// the room, and the sender then announces the bytes and ships them raw. A tile that has failed
// sends its cause in place of its bytes.

namespace tegula {

struct Worker::Note {
  enum class Kind : std::uint8_t { small_tile, credit, announcement };
  Kind kind;
  /// The receiver's name for the tile.
  CopyId copy;
  /// In a credit: why the tile is not wanted after all.
  Cause cause;
  Index size = 0;
  std::string_view bytes{};

  auto fields() { return std::tie(kind, copy, cause, size, bytes); }
};

namespace {

bool is_small(const Job& job, const TileCopy& copy) {
  return !job.order.is_object && copy.buffer.size <= small_tile_bytes;
}

CopyId target_of(const Job& send) { return unpack<CopyId>(send.arguments); }

}  // namespace

void Worker::tell(Rank peer, const Note& note) {
  auto& messages = out_.messages;
  auto message = std::find_if(messages.begin(), messages.end(),
                              [peer](const auto& other) { return other.first == peer; });
  if (message == messages.end()) {
    message = messages.emplace(messages.end(), peer, Words{});
    message->second.reserve(16);
    pack(message->second, Channel::peer);
  }
  pack(message->second, note);
}

void Worker::start_unblocked() {
  while (!unblocked_.empty()) {
    Job& job = *unblocked_.back();
    unblocked_.pop_back();
    if (job.order.kind == OrderKind::send) {
      start_send(job);
    } else {
      start_receive(job);
    }
  }
}

void Worker::start_send(Job& job) {
  const TileCopy& copy = *job.uses[0].copy;
  if (is_small(job, copy)) {
    Note note{Note::Kind::small_tile, target_of(job), copy.cause};
    if (copy.cause == Cause::none) {
      note.bytes = {reinterpret_cast<const char*>(copy.buffer.data),
                    static_cast<std::size_t>(copy.buffer.size)};
      counts_.bytes_sent += copy.buffer.size;
    }
    tell(job.order.peer, note);
    complete(job, Cause::none);
    return;
  }
  const auto [handshake, is_first] = handshakes_.emplace(target_of(job), Handshake{&job});
  if (is_first) return;
  const bool wanted = handshake->second.wanted;
  handshakes_.erase(target_of(job));
  ship(job, wanted);
}

void Worker::ship(Job& job, bool wanted) {
  const TileCopy& copy = *job.uses[0].copy;
  if (wanted) {
    tell(job.order.peer, {Note::Kind::announcement, target_of(job), copy.cause, copy.buffer.size});
  }
  if (!wanted || copy.cause != Cause::none) {
    complete(job, Cause::none);
    return;
  }
  counts_.bytes_sent += copy.buffer.size;
  out_.sends.push_back({job.order.peer, copy.buffer, &job});
}

void Worker::start_receive(Job& job) {
  TileCopy& copy = *job.outputs[0];
  if (copy.arrived) {
    complete(job, copy.cause);
    return;
  }
  copy.receiver = &job;
  if (!is_small(job, copy)) tell(job.order.peer, {Note::Kind::credit, copy.id, Cause::none});
}

void Worker::refuse_transfer(Job& job, Cause cause) {
  if (job.order.kind == OrderKind::receive) {
    tell(job.order.peer, {Note::Kind::credit, job.outputs[0]->id, cause});
    complete(job, cause);
    return;
  }
  // The tile is on disk or on the device and cannot come back, so it is lost to every reader.
  TileCopy& copy = *job.uses[0].copy;
  copy.cause = cause;
  copy.place = Place::memory;
  start_send(job);
}

void Worker::take_small_tile(const Note& note) {
  TileCopy& copy = store_[note.copy];
  copy.arrived = true;
  copy.cause = note.cause;
  if (note.cause == Cause::none) {
    copy.buffer = store_.pool().allocate(std::ssize(note.bytes));
    counts_.bytes_received += copy.buffer.size;
    if (copy.buffer.data == nullptr) {
      copy.cause = report_no_memory(copy.buffer.size);
    } else {
      std::memcpy(copy.buffer.data, note.bytes.data(), note.bytes.size());
    }
  }
  if (copy.receiver != nullptr) complete(*copy.receiver, copy.cause);
}

void Worker::take_announcement(Rank from, const Note& note) {
  TileCopy& copy = store_[note.copy];
  if (note.cause != Cause::none) {
    complete(*copy.receiver, note.cause);
    return;
  }
  copy.buffer = store_.pool().allocate(note.size);
  // The bytes are on their way, and there is nowhere to put them.
  if (copy.buffer.data == nullptr) fail("the system has no memory for a tile; lower --memory");
  store_.charge(copy, note.size);
  counts_.bytes_received += note.size;
  out_.receives.push_back({from, copy.buffer, copy.receiver});
}

void Worker::take_credit(const Note& note) {
  const bool wanted = note.cause == Cause::none;
  const auto [handshake, is_first] = handshakes_.emplace(note.copy, Handshake{nullptr, wanted});
  if (is_first) return;
  Job& sender = *handshake->second.sender;
  handshakes_.erase(note.copy);
  ship(sender, wanted);
}

void Worker::receive(Rank from, WordSpan message) {
  for (WordSpan rest = message.subspan(1); !rest.empty();) {
    const Note note = take<Note>(rest);
    switch (note.kind) {
      case Note::Kind::small_tile:
        take_small_tile(note);
        break;
      case Note::Kind::credit:
        take_credit(note);
        break;
      case Note::Kind::announcement:
        take_announcement(from, note);
        break;
    }
  }
  admit_all();
}

void Worker::shipped(Job& job) {
  complete(job, Cause::none);
  admit_all();
}

}  // namespace tegula
