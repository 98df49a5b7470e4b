#include "sim/kernel_cost.hpp"

#include <algorithm>
#include <array>

#include "io/file_kernels.hpp"
#include "kernels/generators.hpp"
#include "kernels/product.hpp"
#include "kernels/program.hpp"
#include "kernels/reduce.hpp"

namespace tegula {
namespace {

using Text = std::string_view;

/// In the order of the opcodes, from `sqrt` on.
constexpr auto costly_functions = std::to_array<Text>(
    {"sqrt",  "floor_divide", "remainder", "pow",   "exp",  "expm1", "log",   "log1p",    "log2",
     "log10", "sin",          "cos",       "tan",   "asin", "acos",  "atan",  "sinh",     "cosh",
     "tanh",  "asinh",        "acosh",     "atanh", "erfc", "atan2", "hypot", "nextafter"});
static_assert(static_cast<std::size_t>(Opcode::sqrt) + costly_functions.size() ==
              static_cast<std::size_t>(Opcode::nextafter) + 1);

constexpr auto kernel_forms =
    std::to_array<Text>({"gemm_float32", "gemm_int64", "gemm_symmetric", "draw_uniform",
                         "draw_normal", "read_gzip", "read_text"});

/// Their arguments start with their type, and their speeds are given for float64.
constexpr auto typed_kernels = std::to_array<Text>(
    {"subtract_product", "solve_triangle", "factor_cholesky", "block_steps", "factor_panel"});

bool works_in_float32(Text kernel, WordSpan arguments) {
  return std::find(typed_kernels.begin(), typed_kernels.end(), kernel) != typed_kernels.end() &&
         unpack<DType>(arguments) == DType::float32;
}

void add_program(Work& work, const Map& map) {
  double elements = 1;
  for (const Index length : map.lengths) elements *= static_cast<double>(length);
  const ProgramView program(map.program);
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    const Instruction instruction = program[slot];
    // A vector holds twice as many narrow elements.
    const double amount = size_of(instruction.type) < 8 ? elements / 2 : elements;
    if (is_costly(instruction.op)) {
      const auto function =
          static_cast<std::size_t>(instruction.op) - static_cast<std::size_t>(Opcode::sqrt);
      work.costly_elements.emplace_back(
          function < costly_functions.size() ? costly_functions[function] : "", amount);
    } else if (instruction.op >= Opcode::cast) {
      work.cheap_elements += amount;
    }
  }
}

void describe_gemm(Work& work, const Gemm& gemm) {
  if (gemm.dtype != DType::float64) {
    work.name = gemm.dtype == DType::float32 ? "gemm_float32" : "gemm_int64";
  } else if (gemm.upper_only) {
    work.name = "gemm_symmetric";
  }
  if (!gemm.finish.epilogue.empty()) add_program(work, unpack<Map>(gemm.finish.epilogue));
}

double rate_of(const Rates& rates, Text name, double share_of_default = 1) {
  const auto found = rates.find(name);
  return found != rates.end() ? found->second : rates.find("default")->second * share_of_default;
}

}  // namespace

Work WorkReader::work_of(const Job& job) const {
  Work work{kernels_[static_cast<std::size_t>(job.order.kernel)]};
  for (const TileBytes& buffer : job.buffers) work.bytes += static_cast<double>(buffer.size);
  // The flops that these kernels declare only steer placement, so they are not taken.
  if (work.name == Map::kernel) {
    add_program(work, unpack<Map>(job.arguments));
  } else if (work.name == Reduce::kernel) {
    add_program(work, unpack<Reduce>(job.arguments).elements);
  } else if (work.name == io::ReadRows::kernel) {
    work.name = "read_text";
  } else if (work.name == io::ReadStrip::kernel) {
    const bool is_binary = unpack<io::ReadStrip>(job.arguments).layout.coding == io::Coding::binary;
    work.name = is_binary ? "read_gzip" : "read_text";
  } else if (work.name == DrawRandom::kernel) {
    const bool is_normal =
        unpack<DrawRandom>(job.arguments).stream.distribution == RandomLaw::normal;
    work.name = is_normal ? "draw_normal" : "draw_uniform";
  } else {
    work.flops = static_cast<double>(job.order.flops);
    if (work.name == Gemm::kernel) {
      describe_gemm(work, unpack<Gemm>(job.arguments));
    } else if (works_in_float32(work.name, job.arguments)) {
      work.flops /= 2;
    }
  }
  return work;
}

double seconds_for(const Work& work, const MachineModel& machine) {
  double seconds = std::max(work.flops / rate_of(machine.flops_per_second, work.name),
                            work.bytes / rate_of(machine.bytes_per_second, work.name));
  const Rates& elements = machine.elements_per_second;
  if (work.cheap_elements > 0) seconds += work.cheap_elements / rate_of(elements, "default");
  for (const auto& [function, amount] : work.costly_elements) {
    seconds += amount / rate_of(elements, function, 1.0 / 16);
  }
  return seconds;
}

std::vector<std::string> work_names() {
  std::vector<std::string> names = kernel_names();
  names.insert(names.end(), kernel_forms.begin(), kernel_forms.end());
  // These always come in one of their forms.
  for (const Text kernel : {DrawRandom::kernel, io::ReadRows::kernel, io::ReadStrip::kernel}) {
    std::erase(names, kernel);
  }
  return names;
}

std::vector<std::string> costly_function_names() {
  return {costly_functions.begin(), costly_functions.end()};
}

}  // namespace tegula
