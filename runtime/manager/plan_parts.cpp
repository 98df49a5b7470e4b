#include "manager/plan_parts.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "manager/series.hpp"

namespace tegula {
namespace {

using Orders = std::vector<LooseOrder>;

CopyId target_of(const LooseOrder& send) { return unpack<CopyId>(send.arguments); }

/// Makes ports of the constants' replicas, and removes the transfers that fetched them.
void keep_replicas(Plan& plan, std::vector<Orders>& ranks, CopyNames& names) {
  // A replica's id is above that of its source.
  std::map<CopyId, const LooseOrder*> sends;
  for (const Orders& orders : ranks) {
    for (const LooseOrder& order : orders) {
      if (order.head.kind == OrderKind::send) sends.emplace(target_of(order), &order);
    }
  }
  for (const auto& [target, send] : sends) {
    const auto source = names.ports.find(send->inputs[0]);
    if (source == names.ports.end()) continue;
    const PlanTile port = source->second;
    if (!names.is_constant[static_cast<std::size_t>(port.value)]) continue;
    Plan::Input& input = plan.inputs[static_cast<std::size_t>(port.value)];
    names.ports.emplace(target, PlanTile{port.value, std::ssize(input.ports)});
    input.ports.push_back(
        {input.ports[static_cast<std::size_t>(port.index)].tile, send->head.peer});
    input.has_replicas = true;
  }
  const auto fetches_port = [&names](const LooseOrder& order) {
    if (order.head.kind == OrderKind::run) return false;
    const bool sends_it = order.head.kind == OrderKind::send;
    return names.ports.contains(sends_it ? target_of(order) : order.outputs[0].id);
  };
  for (Orders& orders : ranks) std::erase_if(orders, fetches_port);
}

using Ids = std::unordered_map<CopyId, CopyId>;

/// The ports that `orders` read, and their relative ids.
Ids number_ports(PlanPart& part, const Orders& orders, const CopyNames& names) {
  std::map<std::pair<Index, Index>, CopyId> used;
  for (const LooseOrder& order : orders) {
    for (const CopyId input : order.inputs) {
      const auto port = names.ports.find(input);
      if (port != names.ports.end()) used[{port->second.value, port->second.index}] = input;
    }
  }
  Ids ids;
  for (const auto& [port, id] : used) {
    ids.emplace(id, advanced(part.first_port, std::ssize(part.ports)));
    part.ports.push_back({port.first, port.second});
  }
  return ids;
}

void write_part(PlanPart& part, Orders& orders, const CopyNames& names, const Ids& made) {
  const Ids ports = number_ports(part, orders, names);
  const auto first_inner = static_cast<CopyId>(names.outputs.size());
  for (LooseOrder& order : orders) {
    for (CopyId& input : order.inputs) input = (ports.contains(input) ? ports : made).at(input);
    for (NewCopy& output : order.outputs) {
      output.id = made.at(output.id);
      // A worker keeps a freed copy for the readers that it knows, and it gets a whole run at once.
      if (output.id >= first_inner) part.batch.frees.push_back(output.id);
    }
    if (order.head.kind == OrderKind::send) order.arguments = packed(made.at(target_of(order)));
    append(part.batch, order);
  }
}

}  // namespace

void write_parts(Plan& plan, const std::vector<Batch>& batches, CopyNames& names,
                 const Cluster& cluster, bool join_small_tasks) {
  std::vector<Orders> ranks;
  ranks.reserve(batches.size());
  for (const Batch& batch : batches) ranks.push_back(loose_orders(batch));
  keep_replicas(plan, ranks, names);

  plan.parts.resize(ranks.size());
  Ids made;
  const auto number = [&made](CopyId id) { made.emplace(id, static_cast<CopyId>(made.size())); };
  std::unordered_set<CopyId> outputs;
  for (const CopyNames::Output& output : names.outputs) {
    number(output.id);
    outputs.insert(output.id);
    plan.parts[static_cast<std::size_t>(output.rank)].outputs.push_back(output.tile);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (join_small_tasks) {
      join_series(ranks[rank], outputs, series_limits_for(cluster.ranks[rank].threads));
    }
    for (const LooseOrder& order : ranks[rank]) {
      for (const NewCopy& output : order.outputs) number(output.id);
    }
    plan.is_local = plan.is_local && (rank == manager_rank || ranks[rank].empty());
  }
  plan.copy_count = std::ssize(made);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    plan.parts[rank].first_port = static_cast<CopyId>(plan.copy_count);
    plan.parts[rank].may_join = join_small_tasks;
    write_part(plan.parts[rank], ranks[rank], names, made);
  }
}

}  // namespace tegula
