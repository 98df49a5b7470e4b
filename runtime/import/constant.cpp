#include "import/constant.hpp"

#include <algorithm>
#include <filesystem>

#include "base/fail.hpp"
#include "import/elements.hpp"
#include "io/file.hpp"
#include "io/quoting.hpp"

namespace tegula::import {
namespace {

namespace fs = std::filesystem;

bool leaves_its_folder(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

}  // namespace

std::string Constant::bytes() const {
  return held ? *held : io::File::for_reading(file).read(offset, byte_count());
}

std::vector<double> Constant::reals() const {
  const std::string all = bytes();
  return reals_in(dtype, std::as_bytes(std::span(all)));
}

std::vector<Index> Constant::integers() const {
  const std::string all = bytes();
  return integers_in(dtype, std::as_bytes(std::span(all)));
}

Constant constant_of(DType dtype, Shape shape, std::string bytes) {
  require_sane(shape);
  Constant constant{dtype, std::move(shape)};
  if (std::ssize(bytes) != constant.byte_count()) {
    refuse("{} of shape {} takes {} bytes, but {} are given", name_of(dtype),
           to_string(constant.shape), constant.byte_count(), bytes.size());
  }
  if (dtype == DType::boolean) {
    for (char& truth : bytes) truth = static_cast<char>(truth != 0);
  }
  constant.held = std::make_shared<const std::string>(std::move(bytes));
  return constant;
}

Constant constant_in_file(DType dtype, Shape shape, const std::string& path, Index offset) {
  require_sane(shape);
  Constant constant{dtype, std::move(shape), nullptr, path, offset};
  const Index size = io::File::for_reading(path).size();
  if (offset < 0 || offset > size || constant.byte_count() > size - offset) {
    refuse("its {} bytes at offset {} lie past the end of {}, which has {}; is it truncated?",
           constant.byte_count(), offset, path, size);
  }
  // Small values are looked into, and truth values must be 0 or 1.
  constexpr Index most_read_at_once = 512;
  if (dtype != DType::boolean && constant.byte_count() > most_read_at_once) return constant;
  return constant_of(dtype, constant.shape, constant.bytes());
}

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
