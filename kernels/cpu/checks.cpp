#include "kernels/checks.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/blas.hpp"

namespace tegula {
namespace {

void run_require(const RequireFinite& check, const KernelCall& call) {
  blas::with_real_type(check.dtype, [&](auto zero) {
    using T = decltype(zero);
    for (const T value : std::span(call.input<T>(0), call.inputs[0].size / sizeof(T))) {
      if (!std::isfinite(value)) fail("the matrix holds a NaN or an infinity");
    }
  });
  resume_output(call);
}

void run_require_rows(const RequireRows& check, const KernelCall& call) {
  for (const Index index : std::span(call.input<Index>(0), call.inputs[0].size / sizeof(Index))) {
    if (index < 0 || index >= check.count) {
      refuse("index {} is out of range for a table of {} rows", index, check.count);
    }
  }
  resume_output(call);
}

const KernelEntry<RequireFinite, run_require> entry;
const KernelEntry<RequireRows, run_require_rows> rows_entry;

}  // namespace
}  // namespace tegula
