#include "python/native/rounds.hpp"

#include <nanobind/nanobind.h>

#include "graph/graph.hpp"

namespace nb = nanobind;

namespace tegula::python {
namespace {

/// The top-level code that made the last call. It is held, so that no other takes its address.
nb::handle last_code;
int offset_of_last_work = -1;

}  // namespace

CallInRound::CallInRound(Graph& graph) : graph_(graph), work_before_(graph.work_added()) {
  PyFrameObject* const own = PyEval_GetFrame();
  PyFrameObject* const caller = own == nullptr ? nullptr : PyFrame_GetBack(own);
  if (caller == nullptr) return;
  const nb::object held_caller = nb::steal(reinterpret_cast<PyObject*>(caller));
  PyCodeObject* const code = PyFrame_GetCode(caller);
  nb::object held_code = nb::steal(reinterpret_cast<PyObject*>(code));
  if ((code->co_flags & CO_OPTIMIZED) != 0 || graph.is_tracing()) return;

  offset_ = PyFrame_GetLasti(caller);
  if (!held_code.is(last_code)) {
    std::exchange(last_code, held_code.release()).dec_ref();
    offset_of_last_work = -1;
  } else if (offset_ <= offset_of_last_work) {
    offset_of_last_work = -1;
    graph.seal();
  }
}

CallInRound::~CallInRound() {
  if (offset_ >= 0 && graph_.work_added() != work_before_) offset_of_last_work = offset_;
}

}  // namespace tegula::python
