#pragma once

#include <functional>
#include <string_view>

// SIGINT, SIGTERM and SIGUSR1 ask the job to stop. Other ranks pass them on to rank 0. There a
// program that listens is left to stop by itself, and any other dies of the signal once its
// unfinished files are gone. So does any program at its second SIGINT.

namespace tegula {

/// While one of these lives, Tegula handles those of the signals that the program has left alone.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();
};

/// While one of these lives, the program looks at `stop_signal` and acts on it.
class StopListener {
 public:
  StopListener();
  StopListener(const StopListener&) = delete;
  StopListener& operator=(const StopListener&) = delete;
  ~StopListener();

 private:
  SignalWatch watch_;
};

/// The same promise, until the last watch ends.
void listen_for_stop();

/// The latest signal that has asked for a stop, or 0.
int stop_signal();
/// Acts on a signal that another rank has had.
void hear_signal(int signal);
/// For a rank other than 0: has `forward` called with each signal. An empty function ends that.
void forward_signals(std::function<void(int)> forward);

std::string_view signal_name(int signal);

}  // namespace tegula
