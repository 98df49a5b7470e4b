#include "python/native/turn.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "graph/while_waiting.hpp"
#include "session/session_access.hpp"
#include "transport/transport.hpp"

namespace nb = nanobind;

namespace tegula::python {
namespace {

/// The GIL guards the first four, and the turn the others.
struct State {
  bool is_taken = false;
  std::deque<std::promise<void>*> waiting;
  std::vector<std::shared_ptr<void>> remains;
  bool is_inherited = false;
  /// What ends the call that is under way.
  std::optional<nb::python_error> raised;
  bool has_interrupted_graph = false;
};

/// Never destroyed, since it may hold Python's objects.
State& state() {
  static auto* const one = new State;
  return *one;
}

/// How many turns this thread has open.
thread_local int depth = 0;
thread_local bool is_in_signal_handler = false;
thread_local bool is_main_thread = gettid() == getpid();

/// Whether a handler has raised.
bool run_signal_handlers() {
  is_in_signal_handler = true;
  const int result = PyErr_CheckSignals();
  is_in_signal_handler = false;
  return result != 0;
}

void look_for_signals() noexcept {
  if (state().raised) return;
  const nb::gil_scoped_acquire gil;
  if (!run_signal_handlers()) return;
  state().raised.emplace();
  try {
    Graph::current().interrupt({ErrorKind::cancelled, "interrupted"});
    state().has_interrupted_graph = true;
  } catch (const Error&) {
    // The session is ending by itself.
  }
}

void pass_turn_on() {
  auto& waiting = state().waiting;
  state().is_taken = !waiting.empty();
  if (waiting.empty()) return;
  waiting.front()->set_value();
  waiting.pop_front();
}

/// Only the main thread has signals to see to. A daemon must not wake once Python is ending.
bool is_granted_soon(const std::future<void>& granted) {
  const nb::gil_scoped_release released;
  if (!is_main_thread) granted.wait();
  return granted.wait_for(WhileWaiting::interval) == std::future_status::ready;
}

void wait_for_turn() {
  std::promise<void> grant;
  const std::future<void> granted = grant.get_future();
  state().waiting.push_back(&grant);
  while (!is_granted_soon(granted)) {
    if (!run_signal_handlers()) continue;
    if (std::erase(state().waiting, &grant) == 0) pass_turn_on();
    throw nb::python_error();
  }
}

}  // namespace

Turn::Turn() {
  if (state().is_inherited) {
    refuse(
        "this process is a fork of one that has a session, and cannot use tensors; pass it NumPy "
        "arrays, or start it with multiprocessing.get_context(\"spawn\")");
  }
  if (is_in_signal_handler) {
    refuse("a signal handler cannot use tensors while the program waits; have it set a flag");
  }
  if (depth == 0 && std::exchange(state().is_taken, true)) wait_for_turn();
  ++depth;
}

Turn::~Turn() {
  if (depth == 1) std::exchange(state().remains, {}).clear();
  if (--depth == 0) pass_turn_on();
}

void without_gil(const std::function<void()>& body) {
  std::exception_ptr failure;
  {
    const nb::gil_scoped_release released;
    try {
      const WhileWaiting looking(is_main_thread ? look_for_signals : nullptr);
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    if (std::exchange(state().has_interrupted_graph, false) && SessionAccess::is_running()) {
      Graph::current().cancel();
    }
  }
  if (state().raised) {
    state().raised->restore();
    state().raised.reset();
    throw nb::python_error();
  }
  if (failure) std::rethrow_exception(failure);
}

void with_gil(const std::function<void()>& body) {
  const nb::gil_scoped_acquire gil;
  if (state().raised) throw nb::python_error(*state().raised);
  try {
    body();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) state().raised.emplace(error);
    throw;
  }
}

bool is_turn_free() {
  return (!state().is_taken || depth > 0) && !is_in_signal_handler && !state().is_inherited;
}

void destroy_later(std::shared_ptr<void> remains) { state().remains.push_back(std::move(remains)); }

void note_fork() {
  is_main_thread = true;
  state().is_inherited = SessionAccess::is_running() || mpi_is_initialised() || state().is_taken;
}

bool has_inherited_session() { return state().is_inherited; }

}  // namespace tegula::python
