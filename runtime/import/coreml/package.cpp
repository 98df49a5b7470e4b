#include "import/coreml/package.hpp"

#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "import/file_beside.hpp"
#include "io/file.hpp"
#include "io/paths.hpp"
#include "io/quoting.hpp"
#include "ops/files/ledger.hpp"

namespace tegula::import::coreml {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_name = "Manifest.json";
constexpr std::string_view data_folder = "Data";

/// A shell completes a folder's name with a slash.
std::string extension_in(std::string_view path) {
  return io::extension_of(path.substr(0, path.find_last_not_of('/') + 1));
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string content_of(const std::string& path, std::string_view name, Index most) {
  const io::File file = FileLedger::open_to_load(path);
  if (file.size() > most) refuse("{} is too large at {}", name, describe_size(file.size()));
  return file.read(0, file.size());
}

void require_package(const std::string& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (error) refuse("{}", describe_errno(error.value()));
  const std::string extension = extension_in(path);
  if (extension == ".mlmodelc") {
    refuse(
        "this Core ML model is compiled for Apple's devices; give the .mlpackage that it was "
        "compiled from, or {}",
        how_to_convert);
  }
  if (extension == ".mlmodel" && !is_folder) {
    refuse(
        "an .mlmodel file is Core ML's older format, and Tegula reads ML programs in .mlpackage "
        "folders; {}. If this file lies in such a folder, give the folder",
        how_to_convert);
  }
  if (!is_folder) refuse("a Core ML package is a folder; if this file is an archive, unpack it");
  if (!is_there(fs::path(path) / manifest_name)) refuse("the package has no {}", manifest_name);
}

std::string root_model_in(const std::string& manifest) {
  using Json = nlohmann::json;
  try {
    const Json content = Json::parse(manifest);
    const auto root = content.at("rootModelIdentifier").get<std::string>();
    return content.at("itemInfoEntries").at(root).at("path").get<std::string>();
  } catch (const Json::exception& error) {
    refuse("{} is damaged: {:.200}", manifest_name, error.what());
  }
}

}  // namespace

bool Package::recognises(const std::string& path) {
  const std::string extension = extension_in(path);
  return extension == ".mlpackage" || extension == ".mlmodel" || extension == ".mlmodelc" ||
         (is_there(fs::path(path) / manifest_name) && is_there(fs::path(path) / data_folder));
}

Package::Package(const std::string& path) : manifest_(fs::path(path) / manifest_name) {
  require_package(path);
  model_name_ =
      fs::path(data_folder) / root_model_in(content_of(manifest_, manifest_name, mebibyte));
}

std::string Package::model_bytes() const {
  constexpr Index largest_message = std::numeric_limits<int>::max();
  return content_of(file_beside(manifest_, model_name_), model_name_, largest_message);
}

std::string Package::weight_file(std::string_view name) const {
  constexpr std::string_view prefix = "@model_path/";
  if (!name.starts_with(prefix)) {
    refuse("the weight file {} lies outside the package: its name must start with {}",
           io::quoted(name), prefix);
  }
  const fs::path relative = fs::path(model_name_).parent_path() / name.substr(prefix.size());
  return file_beside(manifest_, relative.string());
}

}  // namespace tegula::import::coreml
