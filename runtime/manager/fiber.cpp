#include "manager/fiber.hpp"

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

// Boost's `fiber` class hides the switch itself, where the sanitizers have to be told of it, so
// this uses the two functions beneath that class.

namespace tegula {

namespace switching = boost::context::detail;

struct Fiber::Context {
  /// One side of the switch.
  struct Side {
    switching::fcontext_t resume_at = nullptr;
    const void* stack_bottom = nullptr;
    std::size_t stack_size = 0;
    void* sanitizer_fiber = nullptr;
  };

  void jump(Side& to) {
#ifdef __SANITIZE_ADDRESS__
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, to.stack_bottom, to.stack_size);
#endif
#ifdef __SANITIZE_THREAD__
    (&to == &inside ? outside : inside).sanitizer_fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to.sanitizer_fiber, 0);
#endif
    to.resume_at = switching::jump_fcontext(to.resume_at, this).fctx;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack, &to.stack_bottom, &to.stack_size);
#endif
  }

  static void enter(switching::transfer_t transfer) {
    auto& context = *static_cast<Context*>(transfer.data);
    context.outside.resume_at = transfer.fctx;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(nullptr, &context.outside.stack_bottom,
                                    &context.outside.stack_size);
#endif
    context.body();
  }

  // A rule recurses once per node of a chain, through a few windows. Pages are taken as touched.
  boost::context::protected_fixedsize_stack allocator{std::size_t{64} << 20U};
  boost::context::stack_context stack = allocator.allocate();
  std::function<void()> body;
  Side inside;
  Side outside;
};

Fiber::Fiber(std::function<void()> body) : context_(std::make_unique<Context>()) {
  const boost::context::stack_context& stack = context_->stack;
  context_->body = std::move(body);
  context_->inside = {switching::make_fcontext(stack.sp, stack.size, Context::enter),
                      static_cast<char*>(stack.sp) - stack.size, stack.size};
#ifdef __SANITIZE_THREAD__
  context_->inside.sanitizer_fiber = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(context_->inside.stack_bottom, context_->inside.stack_size);
#endif
#ifdef __SANITIZE_THREAD__
  __tsan_destroy_fiber(context_->inside.sanitizer_fiber);
#endif
  context_->allocator.deallocate(context_->stack);
}

void Fiber::resume() { context_->jump(context_->inside); }

void Fiber::suspend() { context_->jump(context_->outside); }

}  // namespace tegula
