#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "kernels/device.hpp"

namespace tegula::opencl {

template <auto Release>
struct Releaser {
  void operator()(auto* object) const { Release(object); }
};
/// Owns one of the driver's objects.
template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

/// Such as "out of host memory (OpenCL status -6)".
std::string describe_status(cl_int status);

/// One of the machine's OpenCL devices. Every `Device` that is opened on it shares its context and
/// its programs, which last as long as the process: CLBlast holds on to them anyway.
class Processor {
 public:
  explicit Processor(cl_device_id id);

  cl_device_id id() const { return id_; }
  const std::string& name() const { return name_; }
  template <class T>
  T property(cl_device_info which) const {
    T value{};
    check(clGetDeviceInfo(id_, which, sizeof(value), &value, nullptr), "describe itself");
    return value;
  }

  bool is_cpu() const {
    return (property<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  }

  cl_context context();
  cl_program program(const KernelSource& source);

  /// Throws unless `status` is success. `action` completes "could not …".
  void check(cl_int status, std::string_view action) const;

 private:
  cl_device_id id_;
  std::string name_;
  std::mutex context_mutex_;
  cl_context context_ = nullptr;
  /// Held while a program is compiled.
  std::mutex programs_mutex_;
  std::unordered_map<std::string, cl_program> programs_;
};

/// The GPUs that can run Tegula's kernels, or else the other such devices. Throws with the reason
/// if there are none.
const std::vector<Processor*>& processors();

}  // namespace tegula::opencl
