#pragma once

#include <memory>
#include <span>

#include "task/plans.hpp"
#include "worker/device_store.hpp"

namespace tegula {

/// Joins the orders of a part that the device has kernels for into series. That is for the worker
/// to do, since only it knows its device and its budget there.
std::shared_ptr<const DeviceSeriesList> join_on_device(PlanPart& part,
                                                       std::span<const Index> port_bytes,
                                                       const DeviceStore& store);

}  // namespace tegula
