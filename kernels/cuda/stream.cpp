#include "kernels/cuda/stream.hpp"

namespace tegula::cuda {

Stream::Stream()
    : stream_(TEGULA_CUDA_OWNED(driver, cuStreamCreate, cuStreamDestroy, CU_STREAM_NON_BLOCKING)) {}

std::uint64_t Stream::record() {
  // Nobody need ask about an event, so old ones are also looked at here.
  constexpr std::size_t many = 256;
  if (spare_.empty() && pending_.size() >= many) has_passed(passed_ + many / 2);
  if (spare_.empty()) {
    spare_.push_back(
        TEGULA_CUDA_OWNED(driver, cuEventCreate, cuEventDestroy, CU_EVENT_DISABLE_TIMING));
  }
  TEGULA_CUDA_CALL(driver, cuEventRecord, spare_.back().get(), handle());
  pending_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  return passed_ + pending_.size();
}

void Stream::order_after(const Stream& other, std::uint64_t number) const {
  if (&other == this || number <= other.passed_) return;
  TEGULA_CUDA_CALL(driver, cuStreamWaitEvent, handle(), other.event(number), 0);
}

bool Stream::has_passed(std::uint64_t number) {
  if (number <= passed_) return true;
  const CUresult result = TEGULA_CUDA_FUNCTION(driver, cuEventQuery)(event(number));
  if (result == CUDA_ERROR_NOT_READY) return false;
  check(Library::driver, "queued work", result);
  retire_up_to(number);
  return true;
}

void Stream::wait(std::uint64_t number) {
  if (number <= passed_) return;
  check(Library::driver, "queued work",
        TEGULA_CUDA_FUNCTION(driver, cuEventSynchronize)(event(number)));
  retire_up_to(number);
}

void Stream::synchronize() {
  check(Library::driver, "queued work",
        TEGULA_CUDA_FUNCTION(driver, cuStreamSynchronize)(handle()));
  retire_up_to(passed_ + pending_.size());
}

void Stream::retire_up_to(std::uint64_t number) {
  for (; passed_ < number; ++passed_) {
    spare_.push_back(std::move(pending_.front()));
    pending_.pop_front();
  }
}

}  // namespace tegula::cuda
