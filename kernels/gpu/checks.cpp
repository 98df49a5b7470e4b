#include "kernels/gpu/checks.hpp"

#include "base/fail.hpp"
#include "kernels/checks.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/launch.hpp"
#include "kernels/sparse.hpp"

namespace tegula::gpu {
namespace {

void enqueue_finite(const RequireFinite& check, const DeviceCall& call) {
  Launch(call.device, "require_finite")
      .buffer("input", stored_type(check.dtype), call.inputs[0].data)
      .may_refuse(call)
      .for_each(call.inputs[0].size / size_of(check.dtype), "if (!isfinite(input[i])) refuse(0);");
  resume_output(call);
}

void explain_finite(const RequireFinite& /*check*/, Word /*value*/) {
  fail("the matrix holds a NaN or an infinity");
}

template <class Check>
void enqueue_counted(const Check& check, const DeviceCall& call) {
  require_within(call, call.inputs[0], 0, check.count);
  resume_output(call);
}

void explain_row(const RequireRows& check, Word index) {
  refuse("index {} is out of range for a table of {} rows", index, check.count);
}

void explain_bucket(const CheckBuckets& check, Word bucket) {
  refuse("bucket {} is out of range for {} buckets", bucket, check.count);
}

const Entry<RequireFinite, enqueue_finite, nullptr, explain_finite> finite_entry;
const Entry<RequireRows, enqueue_counted<RequireRows>, nullptr, explain_row> rows_entry;
const Entry<CheckBuckets, enqueue_counted<CheckBuckets>, nullptr, explain_bucket> buckets_entry;

}  // namespace

void require_within(const DeviceCall& call, TileBytes indices, Index lowest, Index end) {
  Launch(call.device, "require_within")
      .buffer("indices", "i64", indices.data)
      .may_refuse(call)
      .number("lowest", lowest)
      .number("end", end)
      .for_each(indices.size / Index{sizeof(Index)},
                "if (indices[i] < lowest || indices[i] >= end) refuse(indices[i]);");
}

}  // namespace tegula::gpu
