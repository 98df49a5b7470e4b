#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "exec/known.hpp"
#include "graph/node.hpp"

namespace tegula::exec {

/// For as long as it exists, and no newer one does, `known_bytes` can see through the stand-ins of
/// the function that is being traced.
class KnownInputs {
 public:
  struct Input {
    /// It has none if it is not at hand.
    Tensor value;
    /// What ends the refusal then.
    std::string description;
    ValueId stand_in{};
  };

  explicit KnownInputs(std::vector<Input> inputs);
  KnownInputs(const KnownInputs&) = delete;
  KnownInputs& operator=(const KnownInputs&) = delete;
  ~KnownInputs();

  /// One for each input.
  void bind(const std::vector<Tensor>& stand_ins);
  /// Refuses a stand-in whose value is not at hand.
  static NodePtr value_behind(const Node& stand_in);

  bool has_lacked_a_value() const { return has_lacked_; }
  /// By position.
  std::map<std::size_t, std::vector<std::byte>> elements_asked_for() const;

 private:
  std::vector<Input> inputs_;
  std::set<std::size_t> asked_;
  bool has_lacked_ = false;
  KnownInputs* outer_;
};

}  // namespace tegula::exec
