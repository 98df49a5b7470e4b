#include "launcher/infer_batches.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>

#include "base/fail.hpp"
#include "exec/executable_state.hpp"
#include "exec/tuning.hpp"
#include "launcher/infer_rows.hpp"
#include "ops/files/row_writer.hpp"
#include "ops/run_steps.hpp"

namespace tegula::launcher {
namespace {

bool has_free_rows(const Port& port) { return !port.shape.empty() && port.shape[0] == -1; }

/// `x` with its last row repeated, up to so many.
Tensor filled_up(Tensor x, Index rows) {
  const Index own = x.shape(0);
  return own >= rows ? std::move(x) : take(std::move(x), minimum(arange(rows), own - 1), {0});
}

/// The runs and writes that are under way. Nothing waits until there are enough for all ranks.
class Pipeline {
 public:
  struct Batch {
    std::shared_ptr<exec::Ending> run;
    std::vector<std::shared_ptr<Outcome>> writes{};
  };

  void add(Batch batch) {
    batches_.push_back(std::move(batch));
    if (std::ssize(batches_) > most_batches_) finish_oldest();
  }
  void finish() {
    while (!batches_.empty()) finish_oldest();
  }

 private:
  void finish_oldest() {
    try {
      batches_.front().run->wait();
      for (const auto& write : batches_.front().writes) detail::wait_for(*write);
    } catch (const Error&) {
      // A later run's failure can surface here, and only its own ending names the job's line.
      for (const Batch& batch : batches_) batch.run->wait();
      throw;
    }
    batches_.pop_front();
  }

  Index most_batches_ = 16 + 2 * Index{session_ranks()};
  std::deque<Batch> batches_;
};

}  // namespace

Batches::Batches(const Executable& executable, std::vector<Tensor> inputs, Index batch)
    : executable_(executable),
      inputs_(std::move(inputs)),
      rows_are_free_(
          std::any_of(executable.feeds().begin(), executable.feeds().end(), has_free_rows)),
      batch_(batch) {
  if (rows_are_free_) {
    choose_free_inputs();
  } else {
    choose_fixed_inputs();
  }
  count_rows();
  if (rows_are_free_) batch_ = std::min(batch_, rows_);
  joined_ = joined_types(executable.specialize_for(example(batch_)), batch_);
  if (!rows_are_free_ || batch_ == rows_) return;
  if (const Index last = rows_ % batch_; last > 0) {
    require_joinable(executable.specialize_for(example(last)), last);
  } else {
    try_another_length();
  }
}

/// One row beside longer inputs is there to be broadcast.
void Batches::choose_free_inputs() {
  const std::vector<Port>& feeds = executable_.feeds();
  const auto rows_of = [&](std::size_t i) {
    return has_free_rows(feeds[i]) && inputs_[i].ndim() > 0 ? inputs_[i].shape(0) : -1;
  };
  Index most = 0;
  for (std::size_t i = 0; i < feeds.size(); ++i) most = std::max(most, rows_of(i));
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    is_cut_.push_back(rows_of(i) >= 0 && (rows_of(i) != 1 || most == 1));
  }
}

/// The batch axis is that of the feeds whose files have other rows than they take. If there are
/// none, one run does it all.
void Batches::choose_fixed_inputs() {
  const std::vector<Port>& feeds = executable_.feeds();
  std::vector<std::size_t> fitting;
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].shape.empty() || feeds[i].shape[0] == 0 || inputs_[i].ndim() == 0) continue;
    (inputs_[i].shape(0) == feeds[i].shape[0] ? fitting : others).push_back(i);
  }
  const std::vector<std::size_t>& candidates = others.empty() ? fitting : others;
  const auto has_batch = [&](std::size_t i) { return feeds[i].shape[0] == batch_; };
  if (!candidates.empty() && std::none_of(candidates.begin(), candidates.end(), has_batch)) {
    const Port& leader = feeds[candidates.front()];
    if (leader.shape[0] > batch_) {
      refuse("--batch: '{}' takes just {} rows at a time, which is more than {}", leader.name,
             leader.shape[0], batch_);
    }
    batch_ = leader.shape[0];
  }
  is_cut_.resize(feeds.size());
  for (const std::size_t i : candidates) is_cut_[i] = has_batch(i);
}

void Batches::count_rows() {
  const Port* leader = nullptr;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_cut_[i]) continue;
    const Port& feed = executable_.feeds()[i];
    if (leader != nullptr && inputs_[i].shape(0) != rows_) {
      refuse("--batch: '{}' has {} rows, but '{}' has {}", leader->name, rows_, feed.name,
             inputs_[i].shape(0));
    }
    leader = &feed;
    rows_ = inputs_[i].shape(0);
  }
  if (leader == nullptr) refuse("--batch: no feed's first axis is free, or {} long", batch_);
  // Rows that fill up the last batch would change a job's variables, or its sums over a batch.
  const bool may_fill_up = executable_.updates().empty() &&
                           exec::is_tuned(ExecutableAccess::state(executable_).definition);
  if (!rows_are_free_ && rows_ % batch_ != 0 && !may_fill_up) {
    refuse("--batch: '{}' takes just {} rows at a time, which does not divide {}", leader->name,
           batch_, rows_);
  }
}

std::vector<Tensor> Batches::example(Index rows) const {
  std::vector<Tensor> batch = inputs_;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (is_cut_[i]) batch[i] = filled_up(slice(std::move(batch[i]), {{0, rows}}), rows);
  }
  return batch;
}

std::vector<TensorType> Batches::joined_types(std::vector<TensorType> types, Index rows) const {
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Port& port = executable_.targets()[i];
    Shape& shape = types[i].shape;
    if (shape.empty() || shape[0] != rows || (rows_are_free_ && !has_free_rows(port))) {
      refuse(
          "--batch: the target '{}' has the shape {} for a batch of {}, and not a row for each "
          "row of the inputs",
          port.name, to_string(shape), rows);
    }
    shape[0] = rows_;
  }
  return types;
}

void Batches::require_joinable(const std::vector<TensorType>& types, Index rows) const {
  const std::vector<TensorType> joined = joined_types(types, rows);
  for (std::size_t i = 0; i < joined.size(); ++i) {
    if (joined[i].shape == joined_[i].shape && joined[i].dtype == joined_[i].dtype) continue;
    refuse("--batch: the rows of the target '{}' depend on the batch, so they cannot be joined",
           executable_.targets()[i].name);
  }
}

/// A target's first axis may count something else, such as tokens, and be as long by chance.
void Batches::try_another_length() const {
  std::vector<TensorType> types;
  try {
    types = executable_.specialize_for(example(2 * batch_));
  } catch (const Error&) {
    return;
  }
  joined_types(std::move(types), 2 * batch_);
}

void Batches::run_into(const std::vector<std::string>& paths) const {
  ExecutableAccess::State& state = ExecutableAccess::state(executable_);
  std::deque<RowWriter> writers;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    writers.emplace_back(paths[i], joined_[i].dtype, joined_[i].shape);
  }
  const std::vector<Tensor> first_batch = example(batch_);
  const std::vector<ValueType> cuts =
      state.specialisation_for(first_batch, first_batch, {})->function.input_types();
  std::map<std::size_t, RowReader> readers;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (is_cut_[i]) readers.try_emplace(i, inputs_[i], cuts[i].grid.tile());
  }
  // A run that needs the variables of the one before it may as well run where that did.
  std::optional<RunsInTurn> turns;
  if (executable_.updates().empty()) turns.emplace();
  Pipeline pipeline;
  for (Index first = 0; first < rows_; first += batch_) {
    const Index rows = std::min(batch_, rows_ - first);
    const Index run_rows = rows_are_free_ ? rows : batch_;
    std::vector<Tensor> values = inputs_;
    for (auto& [i, reader] : readers)
      values[i] = filled_up(reader.read(first, first + rows), run_rows);
    const auto specialisation = state.specialisation_for(values, values, {});
    exec::Launch launch;
    values = launch.add(state.definition, *specialisation, std::move(values));
    Pipeline::Batch batch{launch.start(false)};
    // An input's elements may decide a shape.
    std::vector<TensorType> types(values.size());
    std::transform(values.begin(), values.end(), types.begin(), exec::type_of);
    require_joinable(types, run_rows);
    for (std::size_t i = 0; i < values.size(); ++i) {
      batch.writes.push_back(writers[i].write(slice(std::move(values[i]), {{0, rows}}), first));
    }
    pipeline.add(std::move(batch));
  }
  pipeline.finish();
  for (RowWriter& writer : writers) writer.commit();
}

}  // namespace tegula::launcher
