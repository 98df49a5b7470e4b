#include "ops/files/access.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "io/file_kernels.hpp"

namespace tegula {
namespace {

/// Row `i` is what rank `i` sees.
Tile tile_probe(TaskBuilder& tasks, Index tile) {
  return tasks.run(tasks.step().unpacked<io::ProbeFiles>(), {}, tasks.step().bytes_of(tile),
                   {.rank = static_cast<Rank>(tile)});
}

const Op probe_op{"probe_files", OpKind::compute, tile_probe};

}  // namespace

std::vector<FileAccess> FileAccess::probe(const std::vector<io::FileId>& files, bool for_writing) {
  const Rank ranks = session_ranks();
  std::vector<FileAccess> all(files.size());
  if (ranks == 1) return all;
  Words ids;
  for (const io::FileId& file : files) pack(ids, file);
  const Index count = std::ssize(files);
  const std::vector<std::byte> seen =
      read_aside({&probe_op, DType::boolean, Grid({ranks, count}, {1, count}),
                  Attributes{packed(io::ProbeFiles{for_writing, ids})}});
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (Rank rank = 1; rank < ranks; ++rank) {
      if (seen[static_cast<std::size_t>(rank) * files.size() + file] != std::byte{0}) {
        all[file].ranks_.push_back(rank);
      }
    }
    all[file].everywhere_ = std::ssize(all[file].ranks_) == ranks;
  }
  return all;
}

Rank FileAccess::rank_in_turn(Index turn) const {
  return ranks_[static_cast<std::size_t>(turn) % ranks_.size()];
}

Rank FileAccess::rank_for(Rank owner, Index tile) const {
  if (everywhere_) return no_rank;
  return std::binary_search(ranks_.begin(), ranks_.end(), owner) ? owner : rank_in_turn(tile);
}

}  // namespace tegula
