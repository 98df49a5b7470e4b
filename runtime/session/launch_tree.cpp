#include "session/launch_tree.hpp"

#include <algorithm>
#include <utility>

namespace tegula {
namespace {

constexpr Rank fan_out = 8;

Word pop_last(Words& words) {
  const Word last = words.back();
  words.pop_back();
  return last;
}

}  // namespace

Rank parent_in_tree(Rank rank) { return (rank - 1) / fan_out; }

std::pair<Rank, Rank> children_in_tree(Rank rank, Rank ranks) {
  const Rank first = std::min(rank * fan_out + 1, ranks);
  return {first, std::min(first + fan_out, ranks)};
}

// A direct message ends with the number of launches before it. A launch ends with the number of
// direct messages before it, for those ranks alone that have had any since the last launch.

Words Stamper::stamp_direct(Rank to, Words message) {
  Sent& sent = sent_[static_cast<std::size_t>(to)];
  ++sent.messages;
  if (!std::exchange(sent.since_launch, true)) since_launch_.push_back(to);
  message.push_back(launches_);
  return message;
}

Words Stamper::stamp_launch(const Words& items) {
  Words message{static_cast<Word>(Channel::launch), std::ssize(sent_)};
  message.insert(message.end(), items.begin(), items.end());
  for (const Rank rank : since_launch_) {
    Sent& sent = sent_[static_cast<std::size_t>(rank)];
    sent.since_launch = false;
    message.insert(message.end(), {sent.messages, rank});
  }
  message.push_back(std::ssize(since_launch_));
  since_launch_.clear();
  ++launches_;
  return message;
}

void Sequencer::add_launch(Words message) {
  Index direct_before = 0;
  for (Word left = pop_last(message); left > 0; --left) {
    const Word rank = pop_last(message);
    const Word count = pop_last(message);
    if (rank == rank_) direct_before = count;
  }
  launches_.push_back({std::move(message), direct_before});
}

std::optional<Words> Sequencer::next() {
  Words message;
  if (!direct_.empty() && direct_.front().back() == launches_given_) {
    message = std::move(direct_.front());
    message.pop_back();
    direct_.pop_front();
    ++direct_given_;
  } else if (!launches_.empty() && launches_.front().direct_before <= direct_given_) {
    message = std::move(launches_.front().message);
    launches_.pop_front();
    ++launches_given_;
  } else {
    return std::nullopt;
  }
  return message;
}

void RunEnds::expect_alone(WordSpan items) {
  while (!items.empty()) {
    const auto item = take<LaunchItem>(items);
    if (item.kind == LaunchItem::Kind::run) open_[item.ticket].is_alone = true;
  }
}

void RunEnds::add(const RunEnd& end) {
  Count& count = open_[end.ticket];
  count.cause = std::max(count.cause, end.cause);
  if (++count.ends <= children_ && !count.is_alone) return;
  whole.push_back({end.ticket, count.cause});
  open_.erase(end.ticket);
}

}  // namespace tegula
