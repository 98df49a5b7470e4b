#include "import/constant.hpp"

#include "base/fail.hpp"
#include "import/elements.hpp"
#include "io/file.hpp"
#include "ops/files/ledger.hpp"

namespace tegula::import {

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
  const Index size = FileLedger::open_to_load(path).size();
  if (offset < 0 || offset > size || constant.byte_count() > size - offset) {
    refuse("its {} bytes at offset {} lie past the end of {}, which has {}; is it truncated?",
           constant.byte_count(), offset, path, size);
  }
  // Small values are looked into, and truth values must be 0 or 1.
  constexpr Index most_read_at_once = 512;
  if (dtype != DType::boolean && constant.byte_count() > most_read_at_once) return constant;
  return constant_of(dtype, constant.shape, constant.bytes());
}

}  // namespace tegula::import
