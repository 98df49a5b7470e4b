#include "session/event_loop.hpp"

// Boost 1.74's Asio needs <utility> first under C++20.
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <list>
#include <thread>

namespace tegula {

namespace asio = boost::asio;

struct EventLoop::Parts {
  struct Repeater {
    void wait(Delay delay) {
      timer.expires_after(delay);
      timer.async_wait([this](const boost::system::error_code& error) {
        if (!error) wait(handler());
      });
    }

    asio::steady_timer timer;
    std::function<Delay()> handler;
  };

  asio::io_context events{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{events.get_executor()};
  std::list<Repeater> repeaters;
  // So that a read and a write can be under way while a third tile is summed.
  asio::thread_pool files{3};
  std::thread thread{[this] { events.run(); }};
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}

EventLoop::~EventLoop() { stop(); }

void EventLoop::post(std::function<void()> handler) {
  asio::post(parts_->events, std::move(handler));
}

void EventLoop::repeat(Delay first, std::function<Delay()> handler) {
  post([&parts = *parts_, first, handler = std::move(handler)] {
    parts.repeaters.push_back({asio::steady_timer(parts.events), handler});
    parts.repeaters.back().wait(first);
  });
}

void EventLoop::post_file_work(std::function<void()> work) {
  asio::post(parts_->files, std::move(work));
}

void EventLoop::stop() {
  if (!parts_->thread.joinable()) return;
  parts_->files.join();
  parts_->events.stop();
  parts_->thread.join();
}

}  // namespace tegula
