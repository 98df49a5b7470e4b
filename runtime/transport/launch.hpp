#pragma once

#include <optional>

namespace tegula {

/// The rank that mpirun, srun or their kin gave this process; none if no launcher started it.
std::optional<int> launcher_rank();

}  // namespace tegula
