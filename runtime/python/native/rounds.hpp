#pragma once

namespace tegula {
class Graph;
}

namespace tegula::python {

/// One tensor call, from a function of the package. It needs the GIL and a turn.
///
/// A job seals the graph where a loop that does work goes round, which decides how its chains of
/// products are ordered. For the same bits, a script's top level does so too: it has gone round if
/// it makes a call at or before the last one that added work.
class CallInRound {
 public:
  explicit CallInRound(Graph& graph);
  CallInRound(const CallInRound&) = delete;
  CallInRound& operator=(const CallInRound&) = delete;
  ~CallInRound();

 private:
  Graph& graph_;
  double work_before_;
  /// Of the caller's instruction; negative if the caller is a function.
  int offset_ = -1;
};

}  // namespace tegula::python
