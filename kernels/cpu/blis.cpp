#include "kernels/cpu/blis.hpp"

#include <blis.h>

#include <cstdlib>
#include <optional>

namespace tegula {
namespace {

std::optional<arch_t> best_kernel() {
#if defined(__x86_64__) && defined(BLIS_CONFIG_SKX) && defined(BLIS_CONFIG_HASWELL)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    return BLIS_ARCH_SKX;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
#ifdef BLIS_CONFIG_ZEN2
    if (__builtin_cpu_is("amd")) return BLIS_ARCH_ZEN2;
#endif
    return BLIS_ARCH_HASWELL;
  }
#endif
  return std::nullopt;
}

std::string start_blis() {
  if (const std::optional<arch_t> kernel = best_kernel()) {
    // BLIS 0.9 takes only the number.
    setenv("BLIS_ARCH_TYPE", std::to_string(*kernel).c_str(), 0);
  }
  bli_init();
  return bli_arch_string(bli_arch_query_id());
}

}  // namespace

const std::string& choose_blis_kernel() {
  static const std::string name = start_blis();
  return name;
}

}  // namespace tegula
