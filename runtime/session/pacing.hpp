#pragma once

#include <chrono>
#include <cstddef>

// When a rank polls, reports and sleeps. The planner's virtual ranks keep the same pace.

namespace tegula::pacing {

using Time = std::chrono::microseconds;

/// A run of tiny tasks is broken for a poll no more often than this.
constexpr Time poll_interval{20};

/// Completions wait so long for so much company, unless the rank has run out of orders.
constexpr Time report_interval{500};
constexpr std::size_t tasks_per_report = 256;

/// Tries for the lock after a task, before a sleep: waking up takes longer than most hold it.
constexpr int lock_tries = 100;

constexpr Time spin_time{300};
/// A sleep would add up to a tenth to a device's tasks that are shorter than this.
constexpr Time device_spin_time{2000};

/// After its spin, an idle thread sleeps for ever longer, up to these.
constexpr Time longest_rest{5000};
constexpr Time rest_when_waited_on{500};

/// The event loop polls so often while every thread is inside a kernel.
constexpr Time longest_tick{5000};
constexpr Time tick_when_waited_on{1000};

}  // namespace tegula::pacing
