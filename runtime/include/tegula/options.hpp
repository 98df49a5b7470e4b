#pragma once

#include <memory>
#include <optional>
#include <string>

#include <tegula/shape.hpp>

namespace tegula {

struct Policies;

/// How a session runs. A field that is set beats `TEGULA_<NAME>` in the environment, which beats
/// the `config` file, which beats the default. Of these only `tile`, `device`, `tf32` and the pass
/// "chain-order" can change a result's bits.
struct Options {
  std::optional<Index> threads{};               ///< Compute threads per rank.
  std::optional<Index> memory{};                ///< Bytes per rank.
  std::optional<std::string> spill_dir{};       ///< "none" forbids spilling.
  std::optional<Index> tile{};                  ///< Elements along each of the last two axes.
  std::optional<Index> local_ranks{};           ///< Ranks inside this process, without mpirun.
  std::optional<std::string> disable_passes{};  ///< Names of passes, with commas between.
  std::optional<std::string> device{};          ///< "cpu", "cuda", "opencl" or "auto".
  std::optional<std::string> stats{};           ///< A JSON file to write at the end.
  std::optional<bool> quiet{};                  ///< No progress bar and no warnings.
  std::optional<std::string> config{};          ///< A TOML file of these options.
  std::shared_ptr<const Policies> policies{};   ///< See <tegula/policies.hpp>.
  std::optional<double> stall_timeout{};        ///< Seconds of silence after which a rank is lost.
  std::optional<std::string> trace{};           ///< A Perfetto trace to write at the end.
  std::optional<std::string> report{};          ///< An HTML page to write at the end.
  std::optional<Index> device_memory{};         ///< Bytes of its GPU per rank.
  std::optional<bool> tf32{};                   ///< CUDA may round float32 products to TF32.
};

}  // namespace tegula
