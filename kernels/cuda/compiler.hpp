#pragma once

#include <filesystem>
#include <string>

#include "kernels/device.hpp"

namespace tegula::cuda {

/// tegula/cuda in the user's cache folder; empty if there is none.
std::filesystem::path default_cache_folder();

/// Compiles for one kind of GPU, and keeps the results on disk. It needs no driver.
class Compiler {
 public:
  /// `capability` is 90 for compute capability 9.0. An empty `cache` keeps nothing.
  Compiler(int capability, std::filesystem::path cache);

  /// What the driver can load. A cache that is damaged or cannot be written only costs time.
  std::string image_of(const KernelSource& source) const;

 private:
  std::string compile(const std::string& name, const std::string& text) const;

  std::filesystem::path cache_;
  /// NVRTC knows this GPU. For a newer one it makes PTX, which the driver finishes.
  bool is_known_ = false;
  std::string target_;
  /// All but the source that decides what comes out.
  std::string identity_;
};

}  // namespace tegula::cuda
