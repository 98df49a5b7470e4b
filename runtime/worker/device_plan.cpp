#include "worker/device_plan.hpp"

#include <limits>
#include <unordered_map>
#include <utility>

#include "base/sizes.hpp"
#include "manager/series.hpp"
#include "worker/device_series.hpp"

namespace tegula {
namespace {

/// A task that writes more gains nothing from a series, and could not work in place there.
constexpr Index most_member_bytes = 64 * mebibyte;

/// Of a part's tiles, by their relative ids.
class Sizes {
 public:
  Sizes(const PlanPart& part, std::span<const Index> port_bytes) {
    for (const NewCopy& output : part.batch.outputs) bytes_[output.id] = output.bytes;
    CopyId port = part.first_port;
    for (const Index bytes : port_bytes) bytes_[std::exchange(port, successor(port))] = bytes;
  }

  /// The inputs' and then the outputs'.
  std::vector<Index> of(const LooseOrder& order) const {
    std::vector<Index> sizes;
    for (const CopyId input : order.inputs) sizes.push_back(bytes_.at(input));
    for (const NewCopy& output : order.outputs) sizes.push_back(output.bytes);
    return sizes;
  }

 private:
  std::unordered_map<CopyId, Index> bytes_;
};

SeriesLimits limits_on(const DeviceStore& store, const Sizes& sizes) {
  const auto bytes_of = [&store, &sizes](const LooseOrder& order) -> std::optional<Index> {
    if (order.head.device == DeviceKind::cpu || output_bytes_of(order) > most_member_bytes)
      return {};
    Device& device = store.device();
    const DeviceKernel* kernel = device_kernel(device, order.head.kernel, order.arguments);
    if (kernel == nullptr) return {};
    // Members share a large scratch, so it only has to fit on its own.
    const Index scratch = kernel->scratch == nullptr ? 0 : kernel->scratch(device, order.arguments);
    if (scratch > store.budget() / 4) return {};
    Index bytes =
        scratch > 0 && scratch <= DeviceSeries::most_unshared_bytes ? device_size(scratch) : 0;
    for (const Index size : sizes.of(order)) bytes += device_size(size);
    return bytes;
  };
  // All its inputs are on the device at once, and they and its outputs may have a second place.
  return {bytes_of, store.budget() / 4, std::numeric_limits<Index>::max(), device_alignment};
}

}  // namespace

std::shared_ptr<const DeviceSeriesList> join_on_device(PlanPart& part,
                                                       std::span<const Index> port_bytes,
                                                       const DeviceStore& store) {
  const Sizes sizes(part, port_bytes);
  const std::unordered_set<CopyId> inner(part.batch.frees.begin(), part.batch.frees.end());
  std::unordered_set<CopyId> kept;
  for (const NewCopy& output : part.batch.outputs) {
    if (!inner.contains(output.id)) kept.insert(output.id);
  }
  std::vector<LooseOrder> orders = loose_orders(part.batch);
  join_series(orders, kept, limits_on(store, sizes));

  auto list = std::make_shared<DeviceSeriesList>();
  Batch joined;
  for (LooseOrder& order : orders) {
    if (order.head.device != DeviceKind::cpu && order.head.kernel == kernel_for<TaskSeries>()) {
      list->push_back(std::make_shared<DeviceSeries>(
          store.device(), std::exchange(order.arguments, packed(list->size())), sizes.of(order),
          order.inputs.size()));
    }
    append(joined, order);
    for (const NewCopy& output : order.outputs) {
      if (inner.contains(output.id)) joined.frees.push_back(output.id);
    }
  }
  part.batch = std::move(joined);
  return list;
}

}  // namespace tegula
