// Taking memory and placement in hand. Try: mpirun -np 2 build/bin/example_memory_control

#include <tegula/tegula.hpp>

int main(int argc, char** argv) {
  const tegula::Policies policies{
      // Every product runs on the last rank.
      .placement =
          [](const tegula::PlacementQuery& task) {
            return task.op == "matmul" ? task.ranks - 1 : task.proposed_rank;
          },
      // The tile that has lain unused the longest is spilled first.
      .eviction =
          [](const tegula::EvictionCandidate& tile) { return static_cast<double>(tile.idle_for); }};

  const auto program = [] {
    // Bands of 100 rows, dealt out to the ranks in turn and stored there.
    auto a = tegula::distribute(tegula::retile(tegula::full({2000, 2000}, 0.5), {100, 2000}),
                                {.rows = tegula::rank_count()});
    const auto weights = tegula::pin(tegula::ones({2000}), 0);
    // Without `keep`, so cheap a value would be made again when memory is short.
    const auto offsets = tegula::keep(tegula::arange(2000.0));

    const auto y = tegula::matmul(a, weights) + offsets;
    tegula::release(a);  // Its tiles go as the product reads them.
    tegula::print("total:", tegula::sum(y));
  };

  return tegula::run(argc, argv, program,
                     {.memory = tegula::Index{16} << 20,
                      .policies = std::make_shared<tegula::Policies>(policies)});
}
