#pragma once

#include <string>

namespace tegula {

/// Makes BLIS use the best kernel for this processor, and returns its name. BLIS chooses by model
/// number, once, and falls back to slow code on a model newer than itself; so call this first.
/// A `BLIS_ARCH_TYPE` that the user has set stands.
const std::string& choose_blis_kernel();

}  // namespace tegula
