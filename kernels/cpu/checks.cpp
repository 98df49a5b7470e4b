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

const KernelEntry<RequireFinite, run_require> entry;

}  // namespace
}  // namespace tegula
