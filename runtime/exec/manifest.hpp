#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "exec/definition.hpp"

// What a package says of itself. docs/executables.md gives the format.

namespace tegula::exec {

constexpr const char* manifest_file = "manifest.json";
constexpr const char* job_file = "job.tg";
constexpr Index package_version = 1;

/// One of the files beside the manifest.
struct PartRecord {
  Index bytes = 0;
  std::string checksum{};
};

struct Manifest {
  Signature signature{};
  std::vector<Port> variables{};
  std::vector<Port> constants{};
  /// Without the device.
  ExecutableOptions options{};
  std::vector<std::vector<TensorType>> specialisations{};
  PartRecord job{};
  PartRecord values{};
};

std::string manifest_text(const Manifest& manifest, std::string_view package);
/// Refuses, in the package's name, one that is damaged or newer.
Manifest parse_manifest(std::string_view text, std::string_view package);
/// Whether the text was once a manifest, of any version.
bool looks_like_manifest(std::string_view text);

}  // namespace tegula::exec
