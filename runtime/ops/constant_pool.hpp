#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "graph/trace.hpp"

// What a compiled function makes of its constants alone is *folded*: taken out of its trace, and
// computed before its first run. The tasks are the same ones, and so are the bits.

namespace tegula {

class Prelude;

/// A value that every run of a function takes: one from outside, or a folded one.
class RunConstant {
 public:
  explicit RunConstant(NodePtr given) : given_(std::move(given)) {}
  RunConstant(std::shared_ptr<Prelude> prelude, std::size_t output)
      : prelude_(std::move(prelude)), output_(output) {}

  /// Starts to compute a folded value, if that has not been done or has failed.
  const NodePtr& node() const;

 private:
  NodePtr given_;
  std::shared_ptr<Prelude> prelude_;
  std::size_t output_ = 0;
};

/// The nodes behind `results`, whose trace this is, that would be folded. While they are held, no
/// pass fuses them into what reads them.
std::vector<NodePtr> nodes_to_fold(const Trace& trace, const std::vector<NodePtr>& results);

/// The folded values of some functions, which share those that are made in the same way. A value
/// lasts as long as a function that reads it.
class ConstantPool {
 public:
  /// Rewrites `trace`, whose constants were `given`, and gives those that it has now.
  std::vector<RunConstant> fold(Trace& trace, const std::vector<NodePtr>& given);

  /// A hash of how a value is made, down to the constants from outside.
  using Key = std::array<std::uint64_t, 2>;

 private:
  struct Entry {
    std::weak_ptr<Prelude> prelude;
    std::size_t output;
  };

  std::map<Key, Entry> entries_;
};

}  // namespace tegula
