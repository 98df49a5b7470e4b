#include "session/collective.hpp"

#include "session/signals.hpp"

namespace tegula {

void CollectiveMailbox::deliver(Rank from, WordSpan words) {
  if (words.size() == 2 && words[0] == signal_letter)
    return hear_signal(static_cast<int>(words[1]));
  const std::lock_guard lock(mutex_);
  letters_[from].emplace_back(words.begin(), words.end());
  changed_.notify_all();
}

void CollectiveMailbox::close(Rank from) {
  const std::lock_guard lock(mutex_);
  closed_.insert(from);
  changed_.notify_all();
}

Words CollectiveMailbox::take(Rank from) {
  std::unique_lock lock(mutex_);
  std::deque<Words>& letters = letters_[from];
  changed_.wait(lock, [&] { return !letters.empty() || closed_.contains(from); });
  if (letters.empty()) return {};
  Words words = std::move(letters.front());
  letters.pop_front();
  return words;
}

}  // namespace tegula
