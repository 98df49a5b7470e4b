#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tegula/error.hpp>
#include <tegula/file_options.hpp>

#include "api/checkpoint/snapshot.hpp"
#include "graph/node.hpp"
#include "ops/files/ledger.hpp"

// What a checkpoint's manifest.json says. docs/checkpoints.md describes the format.

namespace tegula::checkpoint {

/// Covers the attributes of every op whose values can be recipes, since those are stored as words.
constexpr Index format_version = 1;
constexpr std::string_view manifest_name = "manifest.json";
constexpr std::string_view arrays_name = "values.safetensors";

/// A checkpoint is not as it was written. The message says how, without naming the checkpoint.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Elements that lie in the file of arrays.
struct StoredArray {
  std::string name;
  Index offset = 0;  ///< From the end of the header.
  std::uint64_t checksum = 0;
};

struct StoredLoad {
  std::string path;
  LoadOptions options{};
};

struct StoredCall {
  std::string op;
  Words attributes{};
  std::vector<std::size_t> inputs{};  ///< Earlier nodes.
  bool is_cheap = false;
};

struct StoredNode {
  DType dtype = DType::float64;
  Grid grid{};
  Recipe recipe{};
  Origin origin = 0;
  std::variant<StoredArray, StoredLoad, StoredCall> source{};
  /// Empty for the session's.
  std::string device{};
};

/// What one tensor of the snapshot holds.
struct StoredHandle {
  /// None for a handle that was moved from.
  std::optional<std::size_t> node{};
  /// Handles with the same number came from one call of `track`.
  std::optional<std::size_t> tracked{};
};

using Identity = std::map<std::string, std::string>;

struct Manifest {
  Identity identity{};
  std::vector<FileRecord> files{};
  /// In the file, `handles` stands for its tensors, in the order of `for_each_tensor`.
  Snapshot snapshot{};
  std::vector<StoredHandle> handles{};
  std::vector<StoredNode> nodes{};
  // Of the file of arrays.
  Index header_bytes = 0;
  Index array_bytes = 0;
  std::uint64_t header_checksum = 0;
};

std::string manifest_text(const Manifest& manifest);

/// Reads and checks the manifest in `folder`. Throws `Damage`, or refuses a later version.
Manifest read_manifest(const std::string& folder);

}  // namespace tegula::checkpoint
