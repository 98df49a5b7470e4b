#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <tegula/enums.hpp>

namespace tegula {

/// Every error that Tegula reports.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::uint32_t origin = 0);

  ErrorKind kind() const { return kind_; }
  /// Which call of a job made the value that failed; 0 outside jobs.
  std::uint32_t origin() const { return origin_; }
  /// The status with which a program ends on this error.
  int exit_status() const;

 private:
  ErrorKind kind_;
  std::uint32_t origin_;
};

}  // namespace tegula
