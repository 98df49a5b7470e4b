#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "manager/cluster.hpp"
#include "sim/machine_model.hpp"
#include "transport/transport.hpp"

namespace tegula {

/// Transports that copy no tile, and deliver when a machine's links would. Inside a machine the
/// receiver copies a tile itself. Between machines, all ranks of one share its link, and what one
/// rank sends to another forms a single stream, so a message waits behind the pieces under way.
class ModelNetwork {
 public:
  /// Called with the time at which a poll of `rank` would find something.
  using Doorbell = std::function<void(Rank rank, double time)>;

  ModelNetwork(const Cluster& cluster, const MachineModel& machine, Doorbell doorbell);
  ModelNetwork(const ModelNetwork&) = delete;
  ModelNetwork& operator=(const ModelNetwork&) = delete;
  ~ModelNetwork();

  Transport& transport(Rank rank);
  /// A rank's own time. Calls of its transport happen at that time, and add what they cost.
  double& clock(Rank rank);
  /// Infinite if nothing is on its way to `rank`.
  double next_arrival(Rank rank) const;

  /// If set, it is called before a message leaves, and may move the sender's clock.
  std::function<void()> before_sending;

 private:
  class Port;
  /// When a machine's link is through with what it has been given, in each direction.
  struct Link {
    double sending_until = 0;
    double receiving_until = 0;
  };

  Port& port(Rank rank) const { return *ports_[static_cast<std::size_t>(rank)]; }
  bool are_neighbours(Rank a, Rank b) const { return cluster_[a].machine == cluster_[b].machine; }
  /// When the last of `bytes` that start between two machines at `time` has arrived.
  double carry(Rank from, Rank to, Index bytes, double time);

  const Cluster& cluster_;
  const MachineModel& machine_;
  Doorbell doorbell_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::vector<Link> links_;
};

}  // namespace tegula
