// An op of your own, which runs on every rank. Try: mpirun -np 2 build/bin/example_user_op

#include <algorithm>
#include <span>

#include <tegula/tegula.hpp>

namespace {

/// A value of the program's own type, which Tegula carries as bytes.
struct Window {
  double low;
  double high;
};

/// For each row of a tile, how many of its elements lie in the window.
void count_in_window(tegula::OpCall& call) {
  const auto window = call.input_object<Window>(1);
  const auto width = static_cast<std::size_t>(call.inputs[0].shape[1]);
  std::span<const double> rows = call.input<double>(0);
  for (std::int64_t& count : call.result<std::int64_t>()) {
    const auto row = rows.first(width);
    count = std::count_if(row.begin(), row.end(),
                          [window](double x) { return window.low <= x && x < window.high; });
    rows = rows.subspan(width);
  }
}

tegula::TensorType one_count_per_row(const std::vector<tegula::TensorType>& operands,
                                     const std::vector<double>& /*parameters*/) {
  return {{operands[0].shape[0]}, tegula::DType::int64};
}

}  // namespace

int main(int argc, char** argv) {
  // Rows are shared out among the ranks; the kernel always sees the last axis whole.
  tegula::register_op("count_in_window",
                      {.kernel = count_in_window, .whole_axes = {1}, .result = one_count_per_row});

  return tegula::run(argc, argv, [] {
    const auto x = tegula::reshape(tegula::arange(6e6), {3000, 2000});
    const auto window = tegula::from_object(Window{1500, 5e6});
    const auto counts = tegula::apply_op("count_in_window", {x, window});
    tegula::print("in the window:", tegula::sum(counts));
  });
}
