#include "exec/notifier.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace tegula::exec {

struct Notifier::Queue {
  struct Notice {
    std::shared_ptr<const Ending> ending;
    CompletionHandler handler;
    std::promise<void> done{};
  };

  /// A notice without an ending stops the thread.
  void push(Notice notice) {
    const std::lock_guard lock(mutex);
    notices.push_back(std::move(notice));
    filled.notify_one();
  }

  Notice pop() {
    std::unique_lock lock(mutex);
    filled.wait(lock, [this] { return !notices.empty(); });
    Notice notice = std::move(notices.front());
    notices.pop_front();
    return notice;
  }

  void serve() {
    for (Notice notice = pop(); notice.ending; notice = pop()) {
      const std::optional<Error> error = notice.ending->block();
      try {
        std::exchange(notice.handler, nullptr)(error ? &*error : nullptr);
        notice.done.set_value();
      } catch (...) {
        notice.done.set_exception(std::current_exception());
      }
    }
  }

  std::mutex mutex;
  std::condition_variable filled;
  std::deque<Notice> notices;
};

Notifier::~Notifier() {
  if (!queue_) return;
  queue_->push({});
  // A handler may have held the last copy of the executable.
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

std::shared_future<void> Notifier::add(std::shared_ptr<const Ending> ending,
                                       CompletionHandler handler) {
  if (!queue_) {
    const auto queue = std::make_shared<Queue>();
    thread_ = std::thread([queue] { queue->serve(); });
    queue_ = queue;
  }
  Queue::Notice notice{std::move(ending), std::move(handler)};
  std::shared_future<void> done = notice.done.get_future();
  queue_->push(std::move(notice));
  return done;
}

}  // namespace tegula::exec
