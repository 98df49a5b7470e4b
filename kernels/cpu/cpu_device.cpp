#include "kernels/cpu/cpu_device.hpp"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <new>
#include <random>

#include "base/fail.hpp"
#include "kernels/device_backend.hpp"

namespace tegula {
namespace {

constexpr std::align_val_t alignment{256};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::uint64_t seed) : random_(seed) {}

  DeviceKind kind() const override { return DeviceKind::cpu; }
  std::string name() const override { return "the CPU"; }
  Index memory() const override { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

  std::byte* allocate(Index bytes) override {
    const auto size = static_cast<std::size_t>(bytes);
    return static_cast<std::byte*>(operator new(size, alignment, std::nothrow));
  }
  void free(std::byte* address) override { operator delete(address, alignment); }
  std::byte* allocate_pinned(Index bytes) override { return allocate(bytes); }
  void free_pinned(std::byte* address) override { free(address); }

  void copy(Queue queue, std::byte* to, const std::byte* from, Index bytes) override {
    add(queue, {[=] { std::copy_n(from, bytes, to); }});
  }
  CompiledKernel compile(const KernelSource& /*source*/) override { refuse_generated(); }
  void launch(const KernelLaunch& /*launch*/) override { refuse_generated(); }
  void multiply(const DeviceProduct& /*product*/) override { refuse_generated(); }

  DeviceEvent record(Queue queue) override {
    return {queue, line(queue).done + line(queue).items.size()};
  }
  void order_after(Queue queue, DeviceEvent event) override { add(queue, {nullptr, event}); }
  bool has_passed(DeviceEvent event) override {
    if (!is_past(event)) step();
    return is_past(event);
  }
  void wait(DeviceEvent event) override {
    while (!is_past(event)) step();
  }
  void synchronize() override {
    for (const Queue queue : {Queue::compute, Queue::upload, Queue::download}) wait(record(queue));
  }
  std::string last_error() override { return ""; }

  bool can_capture() const override { return true; }
  std::optional<CapturedWork> capture(const std::function<void()>& enqueue) override {
    const auto work = static_cast<CapturedWork>(++captures_made_);
    std::deque<Item>& items = line(Queue::compute).items;
    const auto before = std::ssize(items);
    enqueue();
    captures_[work].assign(items.begin() + before, items.end());
    items.erase(items.begin() + before, items.end());
    return work;
  }
  void replay(CapturedWork work) override {
    for (const Item& item : captures_.at(work)) add(Queue::compute, item);
  }
  void forget(CapturedWork work) noexcept override { captures_.erase(work); }

  /// If the kernel throws, the first status word points to its error.
  void run(const DeviceCall& call) {
    add(Queue::compute,
        {[this, kernel = kernel_at(call.kernel), status = reinterpret_cast<Word*>(call.status),
          inputs = std::vector(call.inputs.begin(), call.inputs.end()),
          outputs = std::vector(call.outputs.begin(), call.outputs.end()),
          arguments = Words(call.arguments.begin(), call.arguments.end())] {
          try {
            kernel({inputs, outputs, arguments});
          } catch (...) {
            *status = reinterpret_cast<Word>(&errors_.emplace_back(std::current_exception()));
          }
        }});
  }

 private:
  struct Item {
    std::function<void()> work;
    DeviceEvent after{};
  };
  struct Line {
    std::deque<Item> items;
    std::uint64_t done = 0;
  };

  [[noreturn]] static void refuse_generated() { fail("the CPU runs its own kernels alone"); }

  Line& line(Queue queue) { return lines_[static_cast<std::size_t>(queue)]; }
  void add(Queue queue, Item item) { line(queue).items.push_back(std::move(item)); }
  bool is_past(DeviceEvent event) { return line(event.queue).done >= event.number; }

  void step() {
    Line& chosen = lines_[random_() % lines_.size()];
    if (chosen.items.empty() || !is_past(chosen.items.front().after)) return;
    if (chosen.items.front().work) chosen.items.front().work();
    chosen.items.pop_front();
    ++chosen.done;
  }

  std::mt19937_64 random_;
  std::array<Line, 3> lines_;
  std::map<CapturedWork, std::vector<Item>> captures_;
  std::uint64_t captures_made_ = 0;
  std::deque<std::exception_ptr> errors_;
};

const struct BackendEntry {
  BackendEntry() {
    register_backend(DeviceKind::cpu,
                     {[] { return std::vector<std::string>{"the CPU"}; },
                      [](Index position, const DeviceSettings& /*settings*/) {
                        return make_cpu_device(static_cast<std::uint64_t>(position));
                      }});
  }
} backend_entry;

}  // namespace

std::unique_ptr<Device> make_cpu_device(std::uint64_t seed) {
  return std::make_unique<CpuDevice>(seed);
}

const DeviceKernel& cpu_device_kernel() {
  static const DeviceKernel kernel{
      .enqueue = [](const DeviceCall& call) { static_cast<CpuDevice&>(call.device).run(call); },
      .explain =
          [](WordSpan /*arguments*/, WordSpan status) {
            std::rethrow_exception(*std::bit_cast<const std::exception_ptr*>(status[0]));
          }};
  return kernel;
}

}  // namespace tegula
