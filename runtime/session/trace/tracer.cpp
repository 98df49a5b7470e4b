#include "session/trace/tracer.hpp"

namespace tegula::watching {

struct Tracer::Note {
  enum class Kind : std::uint8_t { start, stop, events, gather, gathered, ask_time, tell_time };

  Kind kind{};
  std::string_view events{};
  /// Which trip of its round this is, when rank 0 began it, and the time at the other end.
  Index trip = 0;
  Nanoseconds asked = 0;
  Nanoseconds answered = 0;

  auto fields() { return std::tie(kind, events, trip, asked, answered); }
};

Tracer::Tracer(Rank rank, Rank ranks, RankDriver& driver, Transport& transport)
    : rank_(rank),
      ranks_(ranks),
      driver_(driver),
      transport_(transport),
      recorder_(driver.worker(), [this](std::span<const Event> events) { hand_on(events); }) {}

void Tracer::tell(Rank to, const Note& note) {
  Words message = packed(Channel::trace);
  pack(message, note);
  transport_.send(to, std::move(message));
}

void Tracer::tell_others(const Note& note) {
  for (Rank rank = 1; rank < ranks_; ++rank) tell(rank, note);
}

void Tracer::hand_on(std::span<const Event> events) {
  if (rank_ != manager_rank) {
    tell(manager_rank,
         {Note::Kind::events, {reinterpret_cast<const char*>(events.data()), events.size_bytes()}});
  } else if (collector_) {
    collector_->add(rank_, events);
  }
}

void Tracer::start(Collector collector) {
  collector_.emplace(std::move(collector));
  driver_.manager()->observe([this](const PlacedTask& task) { collector_->placed(task); });
  is_on_ = true;
  tell_others({Note::Kind::start});
}

void Tracer::stop() {
  tell_others({Note::Kind::stop});
  abandon();
}

std::optional<Collector> Tracer::abandon() {
  recorder_.flush();
  driver_.manager()->observe({});
  is_on_ = false;
  return std::exchange(collector_, std::nullopt);
}

void Tracer::gather() {
  recorder_.flush();
  tell_others({Note::Kind::gather});
  answers_owed_ += ranks_ - 1;
}

void Tracer::compare_clocks() {
  for (Rank rank = 1; rank < ranks_; ++rank) {
    tell(rank, {.kind = Note::Kind::ask_time, .asked = nanoseconds_now()});
  }
  answers_owed_ += ranks_ - 1;
}

void Tracer::take_reading(Rank from, const Note& note) {
  // The first trip wakes both ranks, and one of the others should find them both attentive.
  constexpr Index trips_per_round = 8;
  const Nanoseconds now = nanoseconds_now();
  if (collector_)
    collector_->clock_of(from).add_trip(note.asked, note.answered, now, note.trip == 0);
  if (note.trip + 1 < trips_per_round) {
    tell(from, {.kind = Note::Kind::ask_time, .trip = note.trip + 1, .asked = now});
  } else {
    --answers_owed_;
  }
}

void Tracer::hear(Rank from, WordSpan message) {
  auto note = unpack<Note>(message.subspan(1));
  switch (note.kind) {
    case Note::Kind::start:
    case Note::Kind::stop:
      is_on_ = note.kind == Note::Kind::start;
      break;
    case Note::Kind::events:
      if (collector_) {
        std::vector<Event> events(note.events.size() / sizeof(Event));
        std::memcpy(events.data(), note.events.data(), note.events.size());
        collector_->add(from, events);
      }
      break;
    case Note::Kind::gather:
      recorder_.flush();
      tell(from, {Note::Kind::gathered});
      break;
    case Note::Kind::gathered:
      --answers_owed_;
      break;
    case Note::Kind::ask_time:
      note.kind = Note::Kind::tell_time;
      note.answered = nanoseconds_now();
      tell(from, note);
      break;
    case Note::Kind::tell_time:
      take_reading(from, note);
      break;
  }
}

}  // namespace tegula::watching
