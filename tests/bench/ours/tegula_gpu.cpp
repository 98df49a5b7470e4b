// Tegula's side of peers/torch_gpu.py, on the device that TEGULA_DEVICE names. Arguments:
// `product|chain|cholesky DTYPE SIZE RUNS`.

#include <tegula/linalg.hpp>
#include <tegula/tegula.hpp>

#include "common/harness.hpp"

namespace bench {
namespace {

using namespace tegula;

/// Each result but the last is dropped before the next is made.
Tensor report_best(Index runs, const std::function<Tensor()>& work) {
  Tensor result;
  report("seconds", best_of(runs, [&] {
           result = {};
           synchronize();
           return seconds_of([&] {
             result = work();
             synchronize();
           });
         }));
  return result;
}

/// Compares `matrix` with left·right, by what they make of a random vector.
void require_product(const Tensor& matrix, const Tensor& left, const Tensor& right) {
  const auto times = [](const Tensor& a, const Tensor& x) { return sum(a * x, {.axis = {1}}); };
  const Tensor probe = normal({matrix.shape(1)}, {.seed = 3});
  const Tensor expected = times(left, times(right, probe));
  const auto error = (norm(times(matrix, probe) - expected) / norm(expected)).item<double>();
  const DType dtype = matrix.dtype();
  require(error < (dtype == DType::float64   ? 1e-12
                   : dtype == DType::float32 ? 2e-5
                                             : 5e-3),
          "the result is wrong");
}

void time_product(DType dtype, Index n, Index runs) {
  const Tensor a = keep(astype(normal({n, n}, {.seed = 1}), dtype));
  const Tensor b = keep(astype(normal({n, n}, {.seed = 2}), dtype));
  require_product(report_best(runs, [&] { return matmul(a, b); }), a, b);
}

void time_chain(DType dtype, Index count, Index runs) {
  const Tensor ramp = astype(arange(count), dtype) / count;
  const Tensor x = keep(2 * ramp - 1);
  const Tensor y = keep(1 - ramp);
  synchronize();
  double total = 0;
  const auto chain = [&] { total = sum(sqrt(abs(x * y + x)) - y).item<double>(); };
  report("seconds", best_of(runs, [&] { return seconds_of(chain); }));
  report("value", total);
}

void time_cholesky(DType dtype, Index n, Index runs) {
  const Tensor noise = uniform({n, n}, {.seed = 1});
  const Tensor a = keep(astype(noise + noise.T() + eye(n) * (2 * n), dtype));
  const Tensor l = report_best(runs, [&] { return cholesky(a); });
  require_product(a, l, l.T());
}

void program(const Arguments& arguments) {
  Session session;
  if (rank() == 0) {
    const std::string& work = arguments.at(0);
    const auto time = work == "product" ? time_product
                      : work == "chain" ? time_chain
                                        : time_cholesky;
    time(dtype_named(arguments.at(1)), std::stol(arguments.at(2)), std::stol(arguments.at(3)));
  }
  const Stats stats = session.finish();
  require(stats.cpu_fallbacks.empty(), "some tasks ran on the CPU");
  if (rank() == 0) report("uploaded_bytes", static_cast<double>(stats.per_rank[0].bytes_uploaded));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_with_mpi(argc, argv, bench::Threads::several, bench::program);
}
