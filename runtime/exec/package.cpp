#include "exec/package.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "exec/array_file.hpp"
#include "exec/compilation.hpp"
#include "exec/confined_job.hpp"
#include "exec/draft_folder.hpp"
#include "exec/dump.hpp"
#include "exec/executable_state.hpp"
#include "io/checksum.hpp"
#include "io/paths.hpp"
#include "io/safetensors.hpp"
#include "ops/files/ledger.hpp"

namespace tegula {
namespace exec {
namespace {

namespace fs = std::filesystem;

constexpr Index longest_manifest = 64 * mebibyte;
constexpr std::array parts{manifest_file, job_file, constants_file};

std::string inside(const std::string& folder, const char* name) { return fs::path(folder) / name; }

/// A link could lead out of the package.
io::File open_part(const std::string& package, const char* name) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(inside(package, name), error);
  if (status.type() == fs::file_type::not_found) {
    refuse("{}: is damaged, or is no package: {} is missing", package, name);
  }
  if (!error && !fs::is_regular_file(status)) {
    refuse("{}: the package is damaged: {} is {}", package, name,
           fs::is_symlink(status) ? "a symbolic link" : "not a regular file");
  }
  return FileLedger::open_to_load(inside(package, name));
}

io::File open_checked(const std::string& package, const char* name, const PartRecord& expected) {
  io::File file = open_part(package, name);
  if (file.size() != expected.bytes) {
    refuse("{}: the package is damaged: {} has {} bytes, not {}", package, name, file.size(),
           expected.bytes);
  }
  if (record_of(file).checksum != expected.checksum) {
    refuse("{}: the package is damaged: the checksum of {} does not match", package, name);
  }
  return file;
}

std::string start_of(const io::File& file, Index most_bytes) {
  return file.read(0, std::min(file.size(), most_bytes));
}

std::string job_in(const io::File& file) { return start_of(file, job::longest_job_bytes + 1); }

/// Saving must never take away a folder, or a file, that is something else.
void require_replaceable(const std::string& path) {
  std::error_code error;
  if (!fs::exists(path, error)) return;
  if (!fs::is_directory(path, error)) refuse("{}: exists, and a package is a folder", path);
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    const std::string name = entry.path().filename();
    const bool is_part = std::find(parts.begin(), parts.end(), name) != parts.end();
    if (!is_part || entry.is_directory(error)) {
      refuse("{}: holds {}, which is no part of a package, so it is not replaced", path, name);
    }
  }
  if (error) refuse("{}: {}", path, describe_errno(error.value()));
  if (fs::is_empty(path, error)) return;
  const std::string manifest = inside(path, manifest_file);
  if (!fs::exists(manifest, error) ||
      !looks_like_manifest(start_of(io::File::for_reading(manifest), longest_manifest))) {
    refuse("{}: exists, and is not a package, so it is not replaced", path);
  }
}

/// A package's constants and variables.
class StoredValues {
 public:
  explicit StoredValues(const std::string& package)
      : package_(package),
        file_(inside(package, constants_file)),
        arrays_(io::all_in_safetensors(file_.file())) {}

  Tensor load(const std::string& key, const Port& port) const {
    const auto found = arrays_.find(key);
    if (found == arrays_.end()) {
      refuse("{}: the package is damaged: {} lacks '{}'", package_, constants_file, key);
    }
    const io::Contents& array = found->second;
    if (array.layout.dtype != port.dtype || array.shape != port.shape) {
      refuse("{}: the package is damaged: '{}' is {}, not {}", package_, port.name,
             type_text(array.layout.dtype, array.shape), type_text(port.dtype, port.shape));
    }
    return file_.load(array);
  }

 private:
  std::string package_;
  ArrayFile file_;
  std::map<std::string, io::Contents> arrays_;
};

}  // namespace

Executable load_package(const std::string& path, const CompileOptions& options) {
  if (!options.params.empty()) {
    refuse("{}: a package's params were fixed when it was compiled", path);
  }
  const Package package = open_package(path);
  const Manifest& manifest = package.manifest;
  Definition definition{parse_confined(package.job, inside(path, job_file)), manifest.signature};
  const StoredValues values(path);
  for (const Port& port : manifest.constants) {
    definition.constants.emplace(port.name, stored(values.load(port.name, port)));
  }
  for (const Port& port : manifest.variables) {
    definition.variables.emplace_back(port.name, values.load(variable_prefix + port.name, port));
  }
  Executable executable = ExecutableAccess::make(std::move(definition), manifest.options);
  executable.set_options(options.options);
  const auto& ahead = manifest.specialisations;
  for (auto types = ahead.rbegin(); types != ahead.rend(); ++types) executable.specialize(*types);
  return executable;
}

PartRecord record_of(const io::File& file) {
  return {file.size(), fmt::format("{:016x}", io::checksum_of(file))};
}

bool names_package(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error) || io::extension_of(path) == ".tgpkg";
}

Package open_package(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    refuse("{}: {}", path, error ? describe_errno(error.value()) : "a package is a folder");
  }
  Manifest manifest =
      parse_manifest(start_of(open_part(path, manifest_file), longest_manifest), path);
  open_checked(path, constants_file, manifest.values);
  std::string job = job_in(open_checked(path, job_file, manifest.job));
  return {std::move(manifest), std::move(job)};
}

std::string read_job_file(const std::string& path) {
  return job_in(FileLedger::open_to_load(path));
}

}  // namespace exec

void Executable::save(const std::string& path, PackageOptions options) const {
  exec::require_no_compilation("save");
  const exec::Definition& definition = ExecutableAccess::state(*this).definition;
  exec::require_replaceable(path);
  exec::Manifest manifest{.signature = definition.signature,
                          .variables = exec::ports_of(definition.variables),
                          .options = this->options()};
  for (const auto& [name, value] : definition.constants) {
    manifest.constants.push_back({name, value.shape(), value.dtype()});
  }
  for (const auto& made : ExecutableAccess::state(*this).cache) {
    // Types alone would not make again one that also depends on elements.
    if (options.specializations && made->known.empty()) {
      manifest.specialisations.push_back(made->inputs);
    }
  }

  exec::DraftFolder draft(path);
  const std::string job =
      draft.add(exec::job_file, exec::checked_text(definition.program->body, path));
  const std::string values = draft.add(exec::constants_file, "");
  exec::write_safetensors(values, path, exec::values_of(definition));
  manifest.job = exec::record_of(io::File::for_reading(job));
  manifest.values = exec::record_of(io::File::for_reading(values));
  draft.add(exec::manifest_file, exec::manifest_text(manifest, path));
  for (const char* part : exec::parts) FileLedger::note_save(exec::inside(path, part));
  draft.commit();
}

}  // namespace tegula
