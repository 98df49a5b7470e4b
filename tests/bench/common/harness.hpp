#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using Index = std::int64_t;
using Arguments = std::vector<std::string>;

/// Whether several threads take turns to call MPI, which makes its calls dearer.
enum class Threads { one, several };

/// Runs `program` on every rank, between MPI's start and end. An exception aborts the whole job.
int run_with_mpi(int argc, char** argv, Threads threads,
                 const std::function<void(const Arguments&)>& program);

int rank();
int ranks();
double max_over_ranks(double value);
Index sum_over_ranks(Index value);

/// Throws `complaint` unless a result is as it should be.
void require(bool holds, std::string_view complaint);

double seconds_of(const std::function<void()>& work);
/// Starts `work` on all ranks at once, and returns the time of the slowest.
double seconds_on_all_ranks(const std::function<void()>& work);
/// The least of what `runs` calls return. The first doubles as the warm-up.
double best_of(Index runs, const std::function<double()>& timed_run);

/// The most that this process has had resident.
Index peak_resident_bytes();

/// Prints `name=value` for the driver, on rank 0 alone.
void report(std::string_view name, double value);

}  // namespace bench
