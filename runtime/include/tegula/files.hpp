#pragma once

#include <string>
#include <vector>

#include <tegula/file_options.hpp>
#include <tegula/tensor.hpp>

namespace tegula {

/// The array in an .npy, .npz, safetensors, IDX, Matrix Market or CSV file, gzipped or not.
/// A pattern with `*`, `?` or `[` joins its matches on axis 0, in natural order.
///
/// Waits for earlier saves and learns the shape; tiles are read when they are needed. The value
/// stays what it was if `save` replaces the file, and any other change to the file is an error.
Tensor load(const std::string& path, const LoadOptions& options = {});

/// The arrays of several files or patterns, joined on axis 0 in the order given.
Tensor load_all(const std::vector<std::string>& paths, const LoadOptions& options = {});

/// Writes `x` in the format that the path ends in: .npy, .safetensors, .mtx, .csv or .tsv.
/// Returns before it is written. The file appears whole or not at all, in program order.
void save(const std::string& path, Tensor x, const SaveOptions& options = {});

}  // namespace tegula
