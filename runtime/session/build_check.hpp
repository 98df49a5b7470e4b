#pragma once

#include "transport/transport.hpp"

namespace tegula {

/// Collective, and the first thing that ranks say to one another. Every rank throws unless all run
/// the same build of the library and, where Tegula started MPI, of the program.
void require_one_build(World& world);

}  // namespace tegula
