#pragma once

#include <tegula/session.hpp>

#include "session/rank_driver.hpp"

// A rank's last message, which holds its statistics.

namespace tegula {

Words farewell_of(RankDriver& driver, double busy_seconds);
/// Fills in the rank's place in `stats.per_rank`, which must exist, and adds to the sums.
void add_farewell(Stats& stats, Rank from, WordSpan message);

}  // namespace tegula
