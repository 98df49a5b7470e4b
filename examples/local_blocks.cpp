// An MPI program hands its ranks' rows to Tegula and takes its rows of the result back.
// Try: mpirun -np 3 build/bin/example_local_blocks

#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <vector>

#include <tegula/tegula.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);

  constexpr tegula::Index side = 1200;
  std::vector<double> mine;
  {
    tegula::Session session(tegula::Communicator{MPI_Comm_c2f(MPI_COMM_WORLD)});
    const tegula::Index first = side * session.rank() / session.ranks();
    const tegula::Index rows = side * (session.rank() + 1) / session.ranks() - first;
    for (tegula::Index row = first; row < first + rows; ++row) {
      mine.insert(mine.end(), side, static_cast<double>(row));
    }

    auto a = tegula::from_local<double>(session, {side, side}, {{{first, 0}, {rows, side}, mine}});
    if (session.rank() == 0) a = tegula::matmul(a, a);  // Only rank 0 computes with tensors.
    tegula::to_local<double>(session, a, {{{first, 0}, {rows, side}, mine}});
    session.finish();
  }

  const double own = std::accumulate(mine.begin(), mine.end(), 0.0);
  double total = 0;
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::printf("total: %.0f\n", total);
  MPI_Finalize();
}
