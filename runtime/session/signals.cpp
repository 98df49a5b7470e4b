#include "session/signals.hpp"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>

#include "io/temporary_files.hpp"

namespace tegula {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGUSR1};

// All that a handler touches.
std::atomic<int> latest_signal = 0;
std::atomic<int> interrupts = 0;
std::atomic<pid_t> watching_process = 0;
sem_t news;

struct Watcher {
  std::mutex mutex;
  int watches = 0;
  int listeners = 0;
  bool is_polled = false;
  std::function<void(int)> forward;
  int forwarded = 0;
  std::thread thread;
};

/// Never destroyed, since a program may exit while its session lives.
Watcher& watcher() {
  static auto* const one = new Watcher;
  return *one;
}

[[noreturn]] void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  // The first process of a container is immune to its own signals.
  _exit(128 + signal);
}

void on_signal(int signal) {
  // A forked child has the handler but not the thread, as has a program that put it back too late.
  if (getpid() != watching_process) die_of(signal);
  const int error = errno;
  if (signal == SIGINT) ++interrupts;
  hear_signal(signal);
  errno = error;
}

void replace_handlers(void (*found)(int), void (*wanted)(int)) {
  for (const int signal : stop_signals) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != found) continue;
    action = {};
    action.sa_handler = wanted;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

[[noreturn]] void end_now(int signal) {
  io::abandon_temporaries();
  // Not through stdio, whose locks the program's thread may hold.
  const std::string message =
      fmt::format("stopped by {}; unfinished work is lost\n", signal_name(signal));
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  die_of(signal);
}

void serve_signals() {
  Watcher& state = watcher();
  for (;;) {
    sem_wait(&news);
    const std::lock_guard lock(state.mutex);
    if (state.watches == 0) return;
    if (interrupts > 1) end_now(SIGINT);
    const int signal = latest_signal;
    if (signal == 0 || signal == state.forwarded) continue;
    if (state.forward) {
      state.forward(signal);
      state.forwarded = signal;
    } else if (state.listeners == 0 && !state.is_polled) {
      end_now(signal);
    }
  }
}

}  // namespace

SignalWatch::SignalWatch() {
  Watcher& state = watcher();
  const std::lock_guard lock(state.mutex);
  if (state.watches++ > 0) return;
  // Once only: a handler may still be running when the last watch ends.
  [[maybe_unused]] static const int ready = sem_init(&news, 0, 0);
  watching_process = getpid();
  state.thread = std::thread(serve_signals);
  replace_handlers(SIG_DFL, on_signal);
}

SignalWatch::~SignalWatch() {
  Watcher& state = watcher();
  {
    const std::lock_guard lock(state.mutex);
    if (--state.watches > 0) return;
    replace_handlers(on_signal, SIG_DFL);
    watching_process = 0;
    state.is_polled = false;
    state.forwarded = latest_signal = interrupts = 0;
  }
  sem_post(&news);
  state.thread.join();
}

StopListener::StopListener() {
  const std::lock_guard lock(watcher().mutex);
  ++watcher().listeners;
}

StopListener::~StopListener() {
  const std::lock_guard lock(watcher().mutex);
  --watcher().listeners;
}

void listen_for_stop() {
  const std::lock_guard lock(watcher().mutex);
  watcher().is_polled = watcher().watches > 0;
}

int stop_signal() { return latest_signal; }

void hear_signal(int signal) {
  latest_signal = signal;
  sem_post(&news);
}

void forward_signals(std::function<void(int)> forward) {
  const std::lock_guard lock(watcher().mutex);
  watcher().forward = std::move(forward);
  // For a signal that came during start-up.
  if (watcher().forward) sem_post(&news);
}

std::string_view signal_name(int signal) {
  if (signal == SIGINT) return "SIGINT";
  return signal == SIGTERM ? "SIGTERM" : "SIGUSR1";
}

}  // namespace tegula
