#pragma once

#include <tegula/error.hpp>

#include "base/ids.hpp"

namespace tegula {

/// An error knows which call of a job made the value that failed.
struct ErrorAccess {
  static Origin origin(const Error& error) { return error.origin_; }
  static Error arisen_at(Origin origin, Error error) {
    error.origin_ = origin;
    return error;
  }
};

}  // namespace tegula
