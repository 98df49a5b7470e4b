#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// A processor with a memory of its own. Its addresses are `std::byte*`, so that tiles look the same
// everywhere: the host may add offsets to them, but never reads through them.

namespace tegula {

/// Work in one queue runs in order. Between queues, only events give an order.
enum class Queue : std::uint8_t { compute, upload, download };

/// The point in a queue at which it was recorded. A later one in that queue has a larger number.
struct DeviceEvent {
  Queue queue = Queue::compute;
  std::uint64_t number = 0;  ///< 0 has always passed.
};

/// A kernel in the language that CUDA and OpenCL share. `body` is generated, and the back end puts
/// its prelude before it.
struct KernelSource {
  std::string name;
  std::string body;
};

/// A kernel that a device has compiled.
enum class CompiledKernel : std::uint32_t {};

/// The kernel takes the buffers, and then the numbers as 64-bit integers.
struct KernelLaunch {
  CompiledKernel kernel{};
  std::array<Index, 3> groups{1, 1, 1};
  Index group_size = 1;
  std::span<std::byte* const> buffers{};
  WordSpan numbers{};
};

/// C = alpha·A·B + beta·C on row-major matrices, or on evenly spaced stacks of them.
struct DeviceProduct {
  struct Matrix {
    std::byte* data = nullptr;
    Index row_stride = 0;    ///< In elements, as stored.
    Index stack_stride = 0;  ///< In elements.
    bool transposed = false;
  };
  /// float16 and bfloat16 add up in float32, which is then also the type of C if `widens` is set.
  DType dtype = DType::float64;
  bool widens = false;
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index stack = 1;
  double alpha = 1;
  double beta = 0;
  Matrix a{};
  Matrix b{};
  Matrix c{};
  /// The start of a task's scratch, if that has the bytes that `Device::scratch_for` gives. Without
  /// it the product may be slower, and may have other bits.
  std::byte* scratch = nullptr;
};

struct DeviceCopy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  Index bytes = 0;
};

/// Work for the compute queue that can be launched again as one, such as a CUDA graph.
enum class CapturedWork : std::uint64_t {};

/// One thread at a time uses a device, but not always the same. Only `synchronize` and `wait`
/// block, and every call throws an `Error` that names the device if the driver refuses it.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceKind kind() const = 0;
  virtual std::string name() const = 0;
  /// Bytes that were free when it was opened.
  virtual Index memory() const = 0;

  /// Aligned to 256 bytes; null if there is no room. Slow: callers keep what they get.
  virtual std::byte* allocate(Index bytes) = 0;
  /// Neither this nor `free_pinned` throws, even once the device has failed.
  virtual void free(std::byte* address) = 0;
  /// Host memory that copies can use while the host goes on.
  virtual std::byte* allocate_pinned(Index bytes) = 0;
  virtual void free_pinned(std::byte* address) = 0;

  /// To the device in `upload`, from it in `download`, and within it in `compute`.
  virtual void copy(Queue queue, std::byte* to, const std::byte* from, Index bytes) = 0;
  /// Equal sources are compiled once.
  virtual CompiledKernel compile(const KernelSource& source) = 0;
  virtual void launch(const KernelLaunch& launch) = 0;
  virtual void multiply(const DeviceProduct& product) = 0;
  /// The bytes that `multiply` can use. Only the type and the three sizes count.
  virtual Index scratch_for(const DeviceProduct& /*product*/) { return 0; }

  virtual DeviceEvent record(Queue queue) = 0;
  /// Holds later work in `queue` back until the event has passed.
  virtual void order_after(Queue queue, DeviceEvent event) = 0;
  virtual bool has_passed(DeviceEvent event) = 0;
  virtual void wait(DeviceEvent event) = 0;
  virtual void synchronize() = 0;
  /// Of work that failed after its launch; empty if none has.
  virtual std::string last_error() = 0;

  /// Copies within the device that do not overlap, in the compute queue. A replayed series moves
  /// some dozens of tiles to and from their fixed places so, and one launch for all is best.
  virtual void copy_each(std::span<const DeviceCopy> copies) {
    for (const DeviceCopy& each : copies) copy(Queue::compute, each.to, each.from, each.bytes);
  }
  virtual bool can_capture() const { return false; }
  /// Calls `enqueue`, which uses the compute queue alone and no events, and keeps that work instead
  /// of running it. The same work has run before at the same addresses. None if it cannot be
  /// captured, even if `enqueue` throws; nothing has run then, and the device is as it was.
  virtual std::optional<CapturedWork> capture(const std::function<void()>& /*enqueue*/) {
    return std::nullopt;
  }
  /// In the compute queue.
  virtual void replay(CapturedWork /*work*/) {}
  /// A replay of it may still be under way.
  virtual void forget(CapturedWork /*work*/) noexcept {}

  /// Calls the work that it is given. Other threads may use the device meanwhile, but not its
  /// compute queue.
  using SlowRunner = std::function<void(const std::function<void()>&)>;
  void run_slow_work_with(SlowRunner runner) { slow_runner_ = std::move(runner); }
  /// For what may take seconds inside `compile` or `multiply`. `work` must touch nothing that the
  /// other calls use.
  void while_others_go_on(const std::function<void()>& work) const {
    slow_runner_ ? slow_runner_(work) : work();
  }

 private:
  SlowRunner slow_runner_;
};

/// One run of a kernel on a device. Its tiles are on the device, aligned to 256 bytes. It may be
/// enqueued behind a task that then fails, so it must stay within its tiles whatever they hold.
struct DeviceCall : KernelCall {
  Device& device;
  /// As many bytes as the kernel's `scratch` asked for.
  std::byte* scratch = nullptr;
  /// `status_words` 64-bit words on the device, for a kernel that has an `explain`. They are zero
  /// at first, and the task has failed if the first is not zero afterwards.
  std::byte* status = nullptr;
  KernelId kernel{};
};
constexpr std::size_t status_words = 4;

/// How a device does the work of a CPU kernel. Each function takes that kernel's packed arguments.
struct DeviceKernel {
  /// Puts the work in the compute queue, and never waits for it.
  void (*enqueue)(const DeviceCall& call) = nullptr;
  /// False if these arguments need the CPU; null if none do.
  bool (*supports)(Device& device, WordSpan arguments) = nullptr;
  /// Device bytes that it needs beside its tiles; null if none.
  Index (*scratch)(Device& device, WordSpan arguments) = nullptr;
  /// Throws the error that the status words stand for; null if it cannot fail on its data.
  void (*explain)(WordSpan arguments, WordSpan status) = nullptr;
};

/// `name` is that of the CPU kernel. With no `kind` it is for every GPU that has none of its own,
/// or whose own does not support the arguments.
void register_device_kernel(std::string_view name, DeviceKernel kernel);
void register_device_kernel(std::string_view name, DeviceKind kind, DeviceKernel kernel);
/// Null if the work falls to the CPU.
const DeviceKernel* device_kernel(Device& device, KernelId id, WordSpan arguments);

}  // namespace tegula
