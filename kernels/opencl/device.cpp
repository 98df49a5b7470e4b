#include <array>

#include "base/fail.hpp"
#include "kernels/device_backend.hpp"
#include "kernels/gpu/product.hpp"
#include "kernels/opencl/products.hpp"
#include "kernels/opencl/timeline.hpp"

namespace tegula::opencl {
namespace {

/// CLBlast takes seconds to compile its kernels, and adds up 16-bit floats in 16 bits.
bool suits_library(const DeviceProduct& product) {
  constexpr Index few_terms = Index{1} << 18;
  return (product.dtype == DType::float32 || product.dtype == DType::float64) &&
         product.m * product.n * product.k > few_terms;
}

class OpenclDevice final : public Device {
 public:
  explicit OpenclDevice(Processor& processor)
      : processor_(processor),
        timelines_{Timeline(processor), Timeline(processor), Timeline(processor)},
        housekeeping_(processor),
        memory_(processor, housekeeping_.queue()),
        products_(processor, memory_, timeline(Queue::compute).queue(),
                  [this](const std::function<void()>& work) { while_others_go_on(work); }) {}

  ~OpenclDevice() override {
    for (const Timeline& timeline : timelines_) clFinish(timeline.queue());
  }

  DeviceKind kind() const override { return DeviceKind::opencl; }
  std::string name() const override { return processor_.name(); }
  Index memory() const override { return memory_.capacity(); }

  std::byte* allocate(Index bytes) override { return memory_.allocate(bytes); }
  void free(std::byte* address) override { memory_.free(address); }
  std::byte* allocate_pinned(Index bytes) override { return memory_.allocate_pinned(bytes); }
  void free_pinned(std::byte* address) override { memory_.free_pinned(address); }

  void copy(Queue queue, std::byte* to, const std::byte* from, Index bytes) override {
    if (bytes == 0) return;
    const auto size = static_cast<std::size_t>(bytes);
    const Place target = queue == Queue::download ? Place{} : memory_.find(to, bytes);
    const Place source = queue == Queue::upload ? Place{} : memory_.find(from, bytes);
    cl_command_queue own = timeline(queue).queue();
    cl_int status = CL_SUCCESS;
    if (queue == Queue::upload) {
      status = clEnqueueWriteBuffer(own, target.buffer, CL_FALSE, target.offset, size, from, 0,
                                    nullptr, nullptr);
    } else if (queue == Queue::download) {
      status = clEnqueueReadBuffer(own, source.buffer, CL_FALSE, source.offset, size, to, 0,
                                   nullptr, nullptr);
    } else {
      status = clEnqueueCopyBuffer(own, source.buffer, target.buffer, source.offset, target.offset,
                                   size, 0, nullptr, nullptr);
    }
    processor_.check(status, "copy");
  }

  CompiledKernel compile(const KernelSource& source) override {
    if (const auto found = compiled_.find(source.body); found != compiled_.end())
      return found->second;
    cl_program program = nullptr;
    while_others_go_on([&] { program = processor_.program(source); });
    cl_int status = CL_SUCCESS;
    Owned<cl_kernel, clReleaseKernel> kernel(clCreateKernel(program, source.name.c_str(), &status));
    processor_.check(status, "find the kernel " + source.name);
    kernels_.push_back({std::move(kernel), "launch the kernel " + source.name});
    return compiled_[source.body] = static_cast<CompiledKernel>(kernels_.size() - 1);
  }

  void launch(const KernelLaunch& launch) override {
    const Loaded& loaded = kernels_.at(static_cast<std::size_t>(launch.kernel));
    cl_uint position = 0;
    const auto pass = [&](const void* value, std::size_t size) {
      processor_.check(clSetKernelArg(loaded.kernel.get(), position++, size, value), loaded.action);
    };
    for (const std::byte* address : launch.buffers) {
      const Place place = address == nullptr ? Place{} : memory_.find(address);
      const auto offset = static_cast<cl_long>(place.offset);
      pass(&place.buffer, sizeof(cl_mem));
      pass(&offset, sizeof(offset));
    }
    for (const Word& number : launch.numbers) pass(&number, sizeof(number));
    const std::array<std::size_t, 3> group{static_cast<std::size_t>(launch.group_size), 1, 1};
    std::array<std::size_t, 3> threads{};
    for (std::size_t axis = 0; axis < threads.size(); ++axis) {
      threads[axis] = group[axis] * static_cast<std::size_t>(launch.groups[axis]);
    }
    processor_.check(clEnqueueNDRangeKernel(timeline(Queue::compute).queue(), loaded.kernel.get(),
                                            threads.size(), nullptr, threads.data(), group.data(),
                                            0, nullptr, nullptr),
                     loaded.action);
  }

  void multiply(const DeviceProduct& product) override {
    if (!suits_library(product)) return gpu::multiply_plainly(*this, product);
    products_.multiply(product);
  }

  Index scratch_for(const DeviceProduct& product) override {
    return suits_library(product) ? products_.scratch_for(product) : 0;
  }

  DeviceEvent record(Queue queue) override { return {queue, timeline(queue).record()}; }

  void order_after(Queue queue, DeviceEvent event) override {
    cl_event earlier = queue == event.queue ? nullptr : timeline(event.queue).pending(event.number);
    if (earlier == nullptr) return;
    processor_.check(clEnqueueBarrierWithWaitList(timeline(queue).queue(), 1, &earlier, nullptr),
                     "order its work");
  }

  bool has_passed(DeviceEvent event) override {
    return timeline(event.queue).pending(event.number) == nullptr;
  }
  void wait(DeviceEvent event) override { timeline(event.queue).wait(event.number); }

  void synchronize() override {
    for (Timeline& timeline : timelines_) timeline.finish();
  }

  std::string last_error() override {
    for (Timeline& timeline : timelines_) {
      if (const std::string& error = timeline.error(); !error.empty()) return error;
    }
    return "";
  }

 private:
  struct Loaded {
    Owned<cl_kernel, clReleaseKernel> kernel;
    /// For errors.
    std::string action;
  };

  Timeline& timeline(Queue queue) { return timelines_[static_cast<std::size_t>(queue)]; }

  Processor& processor_;
  std::array<Timeline, 3> timelines_;
  /// For allocations, which must not wait for other work.
  Timeline housekeeping_;
  Memory memory_;
  Products products_;
  std::vector<Loaded> kernels_;
  std::unordered_map<std::string, CompiledKernel> compiled_;
};

std::vector<std::string> list_devices() {
  std::vector<std::string> names;
  for (const Processor* processor : processors()) names.push_back(processor->name());
  return names;
}

std::unique_ptr<Device> open_device(Index position, const DeviceSettings& /*settings*/) {
  if (position < 0 || position >= std::ssize(processors())) {
    refuse("there is no OpenCL device {}: this machine has {}", position, processors().size());
  }
  return std::make_unique<OpenclDevice>(*processors()[static_cast<std::size_t>(position)]);
}

bool has_gpus() { return !processors().front()->is_cpu(); }

const struct Registration {
  Registration() { register_backend(DeviceKind::opencl, {list_devices, open_device, has_gpus}); }
} registration;

}  // namespace
}  // namespace tegula::opencl
