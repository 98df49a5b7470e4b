#include "session/trace/recording.hpp"

#include <algorithm>

namespace tegula::watching {

const std::string& Recording::op_of(Activity activity) const {
  const std::string& op = sites[activity.site].op;
  return op.empty() ? kernel_of(activity) : op;
}

const std::string& Recording::kernel_of(Activity activity) const {
  return kernels[static_cast<std::size_t>(activity.kernel)];
}

std::string Recording::title_of(Activity activity) const {
  const std::string& op = op_of(activity);
  return op == kernel_of(activity) ? op : op + " (" + kernel_of(activity) + ")";
}

const TaskFacts* Recording::facts_of(TaskNumber number) const {
  const auto found = std::partition_point(
      tasks.begin(), tasks.end(), [number](const TaskFacts& task) { return task.number < number; });
  return found != tasks.end() && found->number == number ? &*found : nullptr;
}

std::string Recording::tile_of(const TaskFacts& task) const {
  std::string text;
  for (std::uint32_t axis = 0; axis < task.axes; ++axis) {
    if (axis > 0) text += ',';
    text += std::to_string(task_words[task.first_word + axis]);
  }
  return text;
}

std::vector<TaskNumber> Recording::producers_of(const TaskFacts& task) const {
  std::vector<TaskNumber> numbers;
  numbers.reserve(task.producers);
  for (std::uint32_t i = 0; i < task.producers; ++i) {
    numbers.push_back(advanced(task.number, -Index{task_words[task.first_word + task.axes + i]}));
  }
  return numbers;
}

Index Recording::kept_events() const {
  Index count = 0;
  for (const RankRecording& rank : ranks) count += std::ssize(rank.events);
  return count;
}

Index Recording::merged_events() const {
  Index count = 0;
  for (const RankRecording& rank : ranks) {
    for (const MergedEvents& merged : rank.merged) count += merged.total.count;
  }
  return count;
}

}  // namespace tegula::watching
