#pragma once

#include <zlib.h>

#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <tegula/files.hpp>
#include <tegula/session.hpp>
#include <vector>

#include "tests/support/checks.hpp"

// Files built byte by byte, without Tegula's writers.

namespace tegula::testing {

template <class T>
std::string bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

/// 0, 1, 2, ...
template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> elements(count);
  std::iota(elements.begin(), elements.end(), T{0});
  return elements;
}

inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                       const std::string& fortran_order = "False") {
  const std::string header = "{'descr': '" + descr + "', 'fortran_order': " + fortran_order +
                             ", 'shape': " + shape + "}\n";
  return std::string("\x93NUMPY\1\0", 8) +
         bytes_of(std::vector{static_cast<std::uint16_t>(header.size())}) + header + data;
}

/// Compressed by zlib, which Tegula does not read with.
inline std::string gzipped(std::string plain) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A folder, and a session of three ranks with tiles of `Side`.
template <Index Side>
class WithFiles : public ::testing::Test {
 protected:
  Tensor loaded(const std::string& name, const std::string& contents,
                const LoadOptions& options = {}) {
    return load(folder.write(name, contents), options);
  }
  /// What `load` itself refuses, before any element is asked for.
  std::string refusal(const std::string& name, const std::string& contents,
                      const LoadOptions& options = {}) {
    return error_of([&] { loaded(name, contents, options); });
  }

  TemporaryFolder folder;
  Session session{{.threads = 1, .tile = Side, .local_ranks = 3}};
};

}  // namespace tegula::testing
