#include "worker/job.hpp"

#include "kernels/task_series.hpp"

namespace tegula {

bool can_inherit(const Job& job) {
  if (job.order.reuse < 0 || job.order.is_object) return false;
  const TileCopy& input = *job.uses[static_cast<std::size_t>(job.order.reuse)].copy;
  if (!input.freed || input.readers != 1 || input.buffer.size != job.outputs[0]->buffer.size) {
    return false;
  }
  return job.is_on_device ? input.place != Place::being_downloaded
                          : input.place != Place::being_written && !input.device.needs_host_copy;
}

Fault current_fault(const Job& job) {
  try {
    throw;
  } catch (const MemberError& error) {
    return {{}, error.kind(), error.what(), advanced(job.order.number, -error.numbers_back)};
  } catch (const Error& error) {
    return {{}, error.kind(), error.what(), job.order.number};
  } catch (const std::exception& error) {
    return {{}, ErrorKind::failed, error.what(), job.order.number};
  } catch (...) {
    return {{},
            ErrorKind::failed,
            "the kernel threw something that is no std::exception",
            job.order.number};
  }
}

JobResult run_kernel(const Job& job) {
  JobResult result;
  try {
    kernel_at(job.order.kernel)({job.buffers.first(job.uses.size()),
                                 job.buffers.subspan(job.uses.size()), job.arguments,
                                 &result.object});
  } catch (...) {
    result.fault = current_fault(job);
  }
  return result;
}

}  // namespace tegula
