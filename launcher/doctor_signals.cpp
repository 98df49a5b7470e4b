#include <cstdlib>
#include <filesystem>
#include <string>

#include "launcher/doctor.hpp"

// Open MPI's mpirun asks hwloc about the machine, and hwloc starts every OpenCL driver. One with
// LLVM in it, such as PoCL, then takes over SIGUSR1.

namespace tegula::launcher {
namespace {

std::string variable_or(const char* name, const char* fallback) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : fallback;
}

bool has_opencl_driver() {
  constexpr const char* usual_folder = "/etc/OpenCL/vendors";
  const std::string vendors = variable_or("OCL_ICD_VENDORS", usual_folder);
  std::error_code error;
  // The variable may also name one driver.
  if (!std::filesystem::is_directory(vendors, error)) return vendors != usual_folder;
  for (const auto& entry : std::filesystem::directory_iterator(vendors, error)) {
    if (entry.path().extension() == ".icd") return true;
  }
  return false;
}

bool hwloc_skips_opencl() {
  std::string components = ",";
  components.append(variable_or("HWLOC_COMPONENTS", "")).append(",");
  return components.find(",-opencl,") != std::string::npos;
}

}  // namespace

std::optional<Finding> examine_signals(std::string_view launcher) {
  if (launcher != "mpirun" || hwloc_skips_opencl() || !has_opencl_driver()) return std::nullopt;
  return Finding{
      Verdict::warning, "signals", "",
      "an OpenCL driver may keep mpirun from passing SIGUSR1 on, so that no checkpoint is saved",
      "export HWLOC_COMPONENTS=-opencl before mpirun starts, as tegula submit does."};
}

}  // namespace tegula::launcher
