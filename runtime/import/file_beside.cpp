#include "import/file_beside.hpp"

#include <filesystem>

#include "base/fail.hpp"
#include "io/quoting.hpp"

namespace tegula::import {
namespace {

namespace fs = std::filesystem;

bool leaves_its_folder(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

}  // namespace

std::string file_beside(const std::string& anchor, std::string_view relative) {
  const fs::path name = fs::path(relative).lexically_normal();
  if (relative.empty() || relative.find('\0') != std::string_view::npos) {
    refuse("{} is not the name of a file", io::quoted(relative));
  }
  if (leaves_its_folder(name))
    refuse("the path {} leaves the model's folder", io::quoted(relative));

  std::error_code error;
  const fs::path linked_folder = fs::canonical(anchor, error).parent_path();
  fs::path folder = fs::path(anchor).parent_path();
  // A link to the model alone may have been made elsewhere.
  if (!fs::exists(folder / name, error) && fs::exists(linked_folder / name, error)) {
    folder = linked_folder;
  }
  const fs::path path = folder / name;
  const fs::path real = fs::canonical(path, error);
  if (error)
    refuse("the file {} beside it: {}", io::quoted(relative), describe_errno(error.value()));
  const fs::path real_folder = fs::canonical(folder.empty() ? "." : folder, error);
  if (real.parent_path() != linked_folder &&
      leaves_its_folder(real.lexically_relative(real_folder))) {
    refuse("the path {} leaves the model's folder through a symbolic link", io::quoted(relative));
  }
  return path;
}

}  // namespace tegula::import
