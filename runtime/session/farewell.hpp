#pragma once

#include <tegula/session.hpp>

#include "session/rank_driver.hpp"

// A rank's last message, which holds its statistics.

namespace tegula {

Words farewell_of(RankDriver& driver, double busy_seconds);
void add_farewell(Stats& stats, Rank from, WordSpan message);

}  // namespace tegula
