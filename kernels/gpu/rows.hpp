#pragma once

#include "kernels/gpu/launch.hpp"
#include "kernels/rows.hpp"

namespace tegula::gpu {

/// Runs `body` with several lanes for each `row`, whose first element is `origin`, in the type `T`.
/// `EACH(j)` loops over a lane's share of the `width` columns. `row_sum(x)` and `row_peak(x)` join
/// the values of all lanes, so all must call them: also those with `row >= count`, who have no
/// share.
void for_each_row(Launch& launch, const Rows& rows, std::string_view body);

}  // namespace tegula::gpu
