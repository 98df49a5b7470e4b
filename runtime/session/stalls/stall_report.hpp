#pragma once

#include <string>
#include <vector>

#include "session/rank_driver.hpp"
#include "session/stalls/heartbeats.hpp"

namespace tegula::watching {

/// Says who is silent and what waits on it, as far as `driver`'s rank knows. `hosts` is by rank.
std::string describe_stall(const Stall& stall, const std::vector<std::string>& hosts,
                           RankDriver& driver, bool is_stopping);

}  // namespace tegula::watching
