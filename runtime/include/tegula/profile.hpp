#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <tegula/shape.hpp>

namespace tegula {

/// The tasks of one op, on all ranks.
struct OpProfile {
  /// Of one thread while it runs this op; 0 if it took no time.
  double flops_per_second() const { return seconds > 0 ? flops / seconds : 0; }

  std::string op{};
  Index tasks = 0;
  double seconds = 0;  ///< Inside kernels, summed over all threads.
  double flops = 0;    ///< Counted for products and factorisations, and otherwise estimated.
};

/// Where the time of some work went.
struct Profile {
  double seconds = 0;            ///< On the wall clock.
  std::vector<OpProfile> ops{};  ///< The one that took longest first.
};

/// Waits for earlier work, calls `body`, and waits for the work that it began. A value that no
/// tensor holds by then is never computed. Throws what `body` or that work throws. Profiles may
/// nest, and need no option.
Profile profile(const std::function<void()>& body);

/// The same, holding what `body` returns until its work is done: `profile([&] { return a + b; })`.
template <class Body, class Result = std::decay_t<std::invoke_result_t<Body&>>>
requires(!std::is_void_v<Result>) Profile profile(Body&& body) {
  std::optional<Result> result;
  return profile([&] { result.emplace(body()); });
}

/// A table with a line for each op, and one for the total.
std::string to_string(const Profile& profile);
std::ostream& operator<<(std::ostream& stream, const Profile& profile);

}  // namespace tegula
