#pragma once

#include <string>

#include "exec/manifest.hpp"
#include "io/file.hpp"

namespace tegula::exec {

/// A package that has been found whole.
struct Package {
  Manifest manifest;
  std::string job;
};

PartRecord record_of(const io::File& file);

/// Whether the path is meant as a package rather than as a job.
bool names_package(const std::string& path);

/// Checks every byte, and needs no session.
Package open_package(const std::string& path);

Executable load_package(const std::string& path, const CompileOptions& options);

/// The text of a job's file.
std::string read_job_file(const std::string& path);

}  // namespace tegula::exec
