#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/dynamic.hpp"
#include "ops/arguments.hpp"

// The functions that jobs call by name. The job language, the reference page and the generic tests
// all read this table.

namespace tegula {

struct Parameter {
  std::string name;
  std::optional<Dynamic> fallback;
  bool takes_rest = false;  ///< `*name`: the remaining positional arguments, as a tuple.
};

using Keywords = std::vector<std::pair<std::string, Dynamic>>;

struct Function {
  std::string name;
  std::string family;
  std::string signature;
  std::string summary;
  /// Job expressions that the generic tests evaluate. They may use `x` and `y` (5×7 float64 in
  /// (0, 1)), `v` (7 of the same), `t` (3×4×5 of the same) and `k` (5×7 int64 in [0, 5)).
  std::vector<std::string> examples;
  std::vector<Parameter> parameters;
  /// Takes one argument per parameter.
  std::function<Dynamic(const Function&, std::span<Dynamic>)> body;

  /// Throws unless a call with so many positional arguments and these keywords would bind.
  void check_call(std::size_t positional, const std::vector<std::string>& keywords) const;
  Dynamic call(std::vector<Dynamic> positional, Keywords keywords = {}) const;
};

/// Collects one family's functions.
class FunctionList {
 public:
  /// `signature` is as in Python: "sum(x, axis=None, keepdims=False)"; a default is None, True,
  /// False, a number or a quoted string. `body` has one parameter for each, of a type that
  /// `from_dynamic` knows, and returns one that `to_dynamic` knows, or nothing.
  template <class Body>
  void add(std::string_view signature, std::string_view summary, std::vector<std::string> examples,
           Body body) {
    add_typed(signature, summary, std::move(examples), std::function(std::move(body)));
  }

  std::vector<Function> functions;

 private:
  Function& declare(std::string_view signature, std::string_view summary,
                    std::vector<std::string> examples, std::size_t parameter_count);

  template <class Result, class... Parameters>
  void add_typed(std::string_view signature, std::string_view summary,
                 std::vector<std::string> examples, std::function<Result(Parameters...)> body) {
    declare(signature, summary, std::move(examples), sizeof...(Parameters)).body =
        [typed = std::move(body)](const Function& function, std::span<Dynamic> arguments) {
          return invoke(typed, function, arguments, std::index_sequence_for<Parameters...>{});
        };
  }

  template <class Result, class... Parameters, std::size_t... Position>
  static Dynamic invoke(const std::function<Result(Parameters...)>& body,
                        [[maybe_unused]] const Function& function,
                        [[maybe_unused]] std::span<Dynamic> arguments,
                        std::index_sequence<Position...> /*positions*/) {
    const auto call = [&]() -> Result {
      return body(from_dynamic<std::decay_t<Parameters>>(
          std::move(arguments[Position]), {function.name, function.parameters[Position].name})...);
    };
    if constexpr (std::is_void_v<Result>) {
      call();
      return None{};
    } else {
      return to_dynamic(call());
    }
  }
};

/// Adds a family to the table: `const Family family{"Reductions", list_functions};`.
struct Family {
  Family(std::string_view title, void (*list_functions)(FunctionList&));
};

/// Sorted by name.
const std::vector<Function>& all_functions();
/// Null if there is none.
const Function* find_function(std::string_view name);

}  // namespace tegula
