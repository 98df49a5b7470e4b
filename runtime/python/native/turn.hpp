#pragma once

#include <functional>
#include <memory>

// One thread at a time may use tensors. The GIL cannot see to that, since waits release it, so
// threads also take turns. Everything here is called with the GIL held, unless it says otherwise.

namespace tegula::python {

/// The calling thread's turn, which may nest. Threads get theirs in the order in which they ask.
class Turn {
 public:
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();
};

/// Within a turn: runs `body` while Python's other threads go on. Its waits run signal handlers. If
/// one of those raises, the work under way is cancelled, and that exception is thrown.
void without_gil(const std::function<void()>& body);

/// Within `without_gil`, and without the GIL: runs `body` with it. An exception such as
/// KeyboardInterrupt ends the enclosing call, even if the C++ code between catches it.
void with_gil(const std::function<void()>& body);

/// Whether this thread could have a turn at once. Only then may it destroy what holds a tensor.
bool is_turn_free();
/// Destroys it at the end of the turn that is under way.
void destroy_later(std::shared_ptr<void> remains);

/// For the child of a fork, which has its parent's session but none of the threads.
void note_fork();
bool has_inherited_session();

}  // namespace tegula::python
