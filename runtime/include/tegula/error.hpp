#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <tegula/enums.hpp>

namespace tegula {

/// Every error that Tegula reports.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message);

  ErrorKind kind() const { return kind_; }
  /// The status with which a program ends on this error.
  int exit_status() const;

 private:
  friend struct ErrorAccess;
  ErrorKind kind_;
  std::uint32_t origin_ = 0;
};

}  // namespace tegula
