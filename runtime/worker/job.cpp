#include "worker/job.hpp"

#include "kernels/task_series.hpp"

namespace tegula {

bool can_inherit(const Job& job) {
  if (job.order.reuse < 0 || job.order.is_object) return false;
  const TileCopy& input = *job.uses[static_cast<std::size_t>(job.order.reuse)].copy;
  return input.freed && input.readers == 1 && input.place != Place::being_written &&
         input.buffer.size == job.outputs[0]->buffer.size;
}

JobResult run_kernel(const Job& job) {
  JobResult result;
  try {
    kernel_at(job.order.kernel)({job.buffers.first(job.uses.size()),
                                 job.buffers.subspan(job.uses.size()), job.arguments,
                                 &result.object});
  } catch (const MemberError& error) {
    result.fault = {
        {}, error.kind(), error.what(), advanced(job.order.number, -error.numbers_back)};
  } catch (const Error& error) {
    result.fault = {{}, error.kind(), error.what()};
  } catch (const std::exception& error) {
    result.fault = {{}, ErrorKind::failed, error.what()};
  } catch (...) {
    result.fault = {{}, ErrorKind::failed, "the kernel threw something that is no std::exception"};
  }
  return result;
}

}  // namespace tegula
