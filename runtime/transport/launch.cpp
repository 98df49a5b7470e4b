#include "transport/launch.hpp"

#include <cstdlib>

namespace tegula {

std::optional<int> launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* rank = std::getenv(name))
      return static_cast<int>(std::strtol(rank, nullptr, 10));
  }
  return std::nullopt;
}

}  // namespace tegula
