#include "kernels/opencl/platform.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "kernels/gpu/dialect.hpp"

namespace tegula::opencl {
namespace {

/// See kernels/gpu/dialect.hpp. A buffer is an allocation and an offset into it.
constexpr std::string_view prelude = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
#define KERNEL kernel void
#define FUNCTION static inline
#define GLOBAL global
#define SHARED local
#define TO_SHARED local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define BUFFER(name) global u8* name##_base, const i64 name##_skipped
#define ADDRESS(name) (name##_base + name##_skipped)
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_SIZE ((int)get_local_size(0))
#define GROUP_X ((i64)get_group_id(0))
#define GROUP_Y ((i64)get_group_id(1))
#define GROUPS_X ((i64)get_num_groups(0))
#define GROUPS_Y ((i64)get_num_groups(1))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
FUNCTION float float_from_bits(u32 bits) { return as_float(bits); }
FUNCTION double double_from_bits(u64 bits) { return as_double(bits); }
FUNCTION u32 bits_of_float(float x) { return as_uint(x); }
FUNCTION u64 bits_of_double(double x) { return as_ulong(x); }
FUNCTION float float_from_half(u16 bits) { return vload_half(0, (const half*)&bits); }
FUNCTION u16 half_from_float(float x) {
  u16 bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
)";

/// `query(size, text, size_needed)` is one of the driver's calls that give a string.
std::string text_from(const auto& query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  query(size, text.data(), nullptr);
  text.resize(std::min(size, text.find('\0')));
  return text;
}

std::vector<cl_device_id> all_devices() {
  constexpr cl_uint most = 64;
  std::array<cl_platform_id, most> platforms{};
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(most, platforms.data(), &platform_count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : std::span(platforms).first(std::min(most, platform_count))) {
    std::array<cl_device_id, most> own{};
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, own.data(), &count) != CL_SUCCESS) {
      continue;
    }
    devices.insert(devices.end(), own.begin(), own.begin() + std::min(most, count));
  }
  return devices;
}

/// Empty if it has none.
std::string shortcoming_of(const Processor& processor) {
  cl_device_fp_config doubles = 0;
  clGetDeviceInfo(processor.id(), CL_DEVICE_DOUBLE_FP_CONFIG, sizeof(doubles), &doubles, nullptr);
  if (doubles == 0) return "has no float64 (cl_khr_fp64), in which Tegula adds up every reduction";
  if (processor.property<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) < gpu::largest_group) {
    return fmt::format("cannot run groups of {} threads", gpu::largest_group);
  }
  return "";
}

std::vector<Processor*> find_processors() {
  std::vector<cl_device_id> devices = all_devices();
  if (devices.empty()) refuse("no installed driver has one");
  const auto is_cpu = [](cl_device_id id) { return Processor(id).is_cpu(); };
  if (!std::all_of(devices.begin(), devices.end(), is_cpu)) std::erase_if(devices, is_cpu);
  std::vector<Processor*> usable;
  std::string reasons;
  for (cl_device_id id : devices) {
    auto processor = std::make_unique<Processor>(id);
    if (const std::string shortcoming = shortcoming_of(*processor); !shortcoming.empty()) {
      reasons +=
          fmt::format("{}{} {}", reasons.empty() ? "" : "; ", processor->name(), shortcoming);
    } else {
      usable.push_back(processor.release());
    }
  }
  if (usable.empty()) refuse("{}", reasons);
  return usable;
}

}  // namespace

std::string describe_status(cl_int status) {
  const auto described = [status](std::string_view what) {
    return fmt::format("{} (OpenCL status {})", what, status);
  };
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return described("the device is not available");
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return described("out of device memory");
    case CL_OUT_OF_RESOURCES:
      return described("out of resources, or a kernel has failed");
    case CL_OUT_OF_HOST_MEMORY:
      return described("out of host memory");
    case CL_INVALID_WORK_GROUP_SIZE:
      return described("the groups are too large");
    default:
      return described("the driver refused");
  }
}

Processor::Processor(cl_device_id id)
    : id_(id), name_(text_from([id](std::size_t size, char* text, std::size_t* needed) {
        return clGetDeviceInfo(id, CL_DEVICE_NAME, size, text, needed);
      })) {}

void Processor::check(cl_int status, std::string_view action) const {
  if (status != CL_SUCCESS) fail("{} could not {}: {}", name_, action, describe_status(status));
}

cl_context Processor::context() {
  const std::scoped_lock lock(context_mutex_);
  if (context_ == nullptr) {
    cl_int status = CL_SUCCESS;
    context_ = clCreateContext(nullptr, 1, &id_, nullptr, nullptr, &status);
    check(status, "be opened");
  }
  return context_;
}

cl_program Processor::program(const KernelSource& source) {
  const std::scoped_lock lock(programs_mutex_);
  if (const auto found = programs_.find(source.body); found != programs_.end()) {
    return found->second;
  }
  std::array parts{prelude.data(), source.body.c_str()};
  cl_int status = CL_SUCCESS;
  Owned<cl_program, clReleaseProgram> program(
      clCreateProgramWithSource(context(), parts.size(), parts.data(), nullptr, &status));
  check(status, "take a kernel");
  std::string options = "-cl-std=CL1.2 -w";
  if ((property<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  if (clBuildProgram(program.get(), 1, &id_, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    fail("{} could not compile the kernel {}: {}", name_, source.name,
         text_from([&](std::size_t size, char* text, std::size_t* needed) {
           return clGetProgramBuildInfo(program.get(), id_, CL_PROGRAM_BUILD_LOG, size, text,
                                        needed);
         }));
  }
  return programs_[source.body] = program.release();
}

const std::vector<Processor*>& processors() {
  static const auto* const found = new std::vector(find_processors());
  return *found;
}

}  // namespace tegula::opencl
