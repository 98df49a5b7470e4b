#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/dynamic.hpp"

// Each public tensor function says that it was called, for gradients and for whoever listens:
//
//   Tensor tril(Tensor x, BandOptions options) {
//     const Call call("tril", x, options.k);
//     …
//     return call.returns(std::move(result));
//   }
//
// The name and the arguments are those of its entry in the function table, one for each parameter,
// so that `find_function(name)->call(arguments)` gives the same bits. A step that only ever runs
// inside other calls may have a name of its own, for the sake of its rule in `ops/gradient.hpp`.

namespace tegula {

/// Whether a tensor in an argument came from `track`.
bool is_tracked(const Tensor& tensor);
bool is_tracked(const Dynamic& value);
inline bool is_tracked(const Operand& operand) { return is_tracked(operand.tensor()); }
template <class T>
bool is_tracked(const T& /*plain*/) {
  return false;
}
template <class T>
bool is_tracked(const std::optional<T>& value) {
  return value && is_tracked(*value);
}
template <class T>
bool is_tracked(const std::vector<T>& items) {
  for (const T& item : items) {
    if (is_tracked(item)) return true;
  }
  return false;
}

/// An argument as a job would give it. For another type, declare an overload in namespace `tegula`.
Dynamic recorded(const Dynamic& value);
Dynamic recorded(const Tensor& tensor);
Dynamic recorded(const Operand& operand);
/// A whole number past the range of int64 becomes a string of digits, which serves as a number.
Dynamic recorded(Scalar number);
Dynamic recorded(DType dtype);
Dynamic recorded(const std::string& text);
template <class T>
requires std::is_arithmetic_v<T> Dynamic recorded(T number) { return recorded(Scalar(number)); }
template <class T>
Dynamic recorded(const std::vector<T>& items) {
  Sequence list;
  for (const T& item : items) list.items.push_back(recorded(item));
  return list;
}
template <class T>
Dynamic recorded(const std::optional<T>& value) {
  return value ? recorded(*value) : Dynamic();
}

/// One call, from here to the end of its scope. Make it before any argument is moved from. It holds
/// nothing unless an argument is tracked or somebody listens.
class Call {
 public:
  /// `name` must last as long as the program, as a literal does.
  template <class... Arguments>
  explicit Call(std::string_view name, const Arguments&... arguments) : Call(Entering{name}) {
    if (!is_heard_ && !(is_tracked(arguments) || ...)) return;
    std::vector<Dynamic> all;
    all.reserve(sizeof...(arguments));
    (all.push_back(recorded(arguments)), ...);
    open(std::move(all));
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Use one of these, once, on every way out.
  [[nodiscard]] Tensor returns(Tensor result) const;
  [[nodiscard]] std::vector<Tensor> returns(std::vector<Tensor> results) const;
  void returns() const;
  /// For the members of a struct, in the order of the tuple that jobs get. Changes them in place.
  template <class... Tensors>
  void returns_each(Tensors&... results) const {
    std::vector<Tensor> all;
    (all.push_back(std::move(results)), ...);
    all = returns(std::move(all));
    auto next = all.begin();
    ((results = std::move(*next++)), ...);
  }

  /// The name of the innermost call under way, or nothing.
  static std::string_view innermost();
  /// Whether a function with a gradient rule is running, so that nothing within it is tracked.
  static bool is_within_step();

 private:
  struct Entering {
    std::string_view name;
  };
  struct Open;

  explicit Call(Entering entering);
  void open(std::vector<Dynamic> arguments);

  std::string_view name_;
  const Call* outer_;
  bool is_heard_;
  bool is_within_step_;
  std::unique_ptr<Open> open_;
};

/// Hears what a C++ function does with tensors. What it calls itself is not reported.
class CallListener {
 public:
  /// An outermost call has ended well. `result` is a tensor, a tuple of them, or None.
  virtual void heard(std::string_view name, std::vector<Dynamic> arguments,
                     const Dynamic& result) = 0;
  /// A node was made outside any call, such as that of `from_vector`, a load or a read.
  virtual void made(const Tensor& value) = 0;

 protected:
  ~CallListener() = default;
};

/// Installs a listener on this thread for as long as it lives, in place of any other. Null makes
/// for silence. Calls that are under way do not count as enclosing those that follow.
class Listening {
 public:
  explicit Listening(CallListener* listener);
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening();

  /// Tells the listener, if there is one and no call is under way.
  static void report_node(const Tensor& value);

 private:
  CallListener* former_listener_;
  const Call* former_call_;
};

/// Equal for two handles if either can stand for the other, in gradients too. It is unique for as
/// long as such a handle lives.
using HandleKey = std::pair<const detail::Node*, const detail::History*>;
HandleKey key_of(const Tensor& tensor);

}  // namespace tegula
