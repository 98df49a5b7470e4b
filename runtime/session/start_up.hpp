#pragma once

#include <string>

#include <tegula/options.hpp>

#include "graph/graph.hpp"
#include "manager/cluster.hpp"
#include "session/devices.hpp"
#include "session/shares.hpp"
#include "transport/transport.hpp"

namespace tegula {

/// The tile and the passes that the options choose. Refuses a pass that does not exist.
GraphSettings graph_settings_of(const Options& options, Rank ranks);

/// The folder for spill files, which need not exist; empty if spilling is forbidden.
std::string spill_dir_of(const Options& options);

/// What the ranks have agreed on, and this process's own options.
struct Agreement {
  Options options;
  GraphSettings graph;
  Cluster cluster;
  /// Empty if spilling is forbidden.
  std::string spill_dir;
  /// This rank's threads have cores to themselves.
  bool may_spin = false;
  SessionDevices devices;
};

/// Collective. Every rank throws if any rank's options are bad, or their programs differ.
/// Binds the calling thread to the rank's cores while `world` lives.
Agreement agree(World& world, const Options& given);

}  // namespace tegula
