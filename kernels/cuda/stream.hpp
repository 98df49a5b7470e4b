#pragma once

#include <deque>
#include <vector>

#include "kernels/cuda/owned.hpp"

namespace tegula::cuda {

/// A stream, whose events have numbers from 1 on. Its context must be current.
class Stream {
 public:
  Stream();

  CUstream handle() const { return stream_.get(); }
  std::uint64_t record();
  void order_after(const Stream& other, std::uint64_t number) const;
  bool has_passed(std::uint64_t number);
  void wait(std::uint64_t number);
  void synchronize();

 private:
  CUevent event(std::uint64_t number) const { return pending_.at(number - passed_ - 1).get(); }
  void retire_up_to(std::uint64_t number);

  Owned<CUstream> stream_;
  /// Those after `passed_`, which are not known to have passed.
  std::deque<Owned<CUevent>> pending_;
  std::vector<Owned<CUevent>> spare_;
  std::uint64_t passed_ = 0;
};

}  // namespace tegula::cuda
