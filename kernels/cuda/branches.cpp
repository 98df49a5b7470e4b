#include "kernels/cuda/branches.hpp"

#include "kernels/cuda/libraries.hpp"

// CUDA 13 gives the plain names to these versions.
#if CUDA_VERSION < 13000
#undef cuStreamGetCaptureInfo
#undef cuStreamUpdateCaptureDependencies
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v3
#define cuStreamUpdateCaptureDependencies cuStreamUpdateCaptureDependencies_v2
#endif

namespace tegula::cuda {

void Branches::begin_task(Footprint footprint) {
  if (tasks_.size() == most_tasks) join_all();
  tasks_.push_back({std::move(footprint)});
  wait_for_conflicts({});
}

void Branches::claim(TileBytes range) {
  tasks_.back().footprint.add_written(range);
  wait_for_conflicts(newest_nodes());
}

Branches::Nodes Branches::newest_nodes() const {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  // The driver refuses to leave these out. An edge without them waits for the whole node.
  const CUgraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  TEGULA_CUDA_CALL(driver, cuStreamGetCaptureInfo, stream_, &status, nullptr, nullptr, &nodes,
                   &edges, &count);
  return {nodes, nodes + count};
}

void Branches::join_all() {
  std::bitset<most_tasks> awaited;
  for (const Task& task : tasks_) awaited |= task.ancestors;
  roots_.clear();
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    if (!awaited[i]) roots_.insert(roots_.end(), tasks_[i].ends.begin(), tasks_[i].ends.end());
  }
  tasks_.clear();
}

void Branches::wait_for_conflicts(Nodes nodes) {
  Task& task = tasks_.back();
  for (std::size_t i = tasks_.size() - 1; i-- > 0;) {
    const Task& earlier = tasks_[i];
    if (task.ancestors[i] || !task.footprint.conflicts_with(earlier.footprint)) continue;
    task.ancestors.set(i) |= earlier.ancestors;
    nodes.insert(nodes.end(), earlier.ends.begin(), earlier.ends.end());
  }
  if (nodes.empty()) nodes = roots_;
  // The driver refuses a node that is named twice. The order stays, so that equal work makes equal
  // graphs.
  Nodes distinct;
  for (CUgraphNode node : nodes) {
    if (std::count(distinct.begin(), distinct.end(), node) == 0) distinct.push_back(node);
  }
  TEGULA_CUDA_CALL(driver, cuStreamUpdateCaptureDependencies, stream_, distinct.data(), nullptr,
                   distinct.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

}  // namespace tegula::cuda
