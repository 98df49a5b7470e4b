#include "launcher/infer_batches.hpp"

#include <algorithm>
#include <deque>

#include <tegula/indexing.hpp>

#include "base/fail.hpp"
#include "exec/array_writer.hpp"
#include "exec/definition.hpp"
#include "io/binary_formats.hpp"
#include "io/file_versions.hpp"

namespace tegula::launcher {
namespace {

bool has_free_rows(const Port& port) { return !port.shape.empty() && port.shape[0] == -1; }

}  // namespace

Batches::Batches(const Executable& executable, std::vector<Tensor> inputs, Index batch)
    : executable_(executable), inputs_(std::move(inputs)), batch_(batch) {
  const std::vector<Port>& feeds = executable.feeds();
  const bool any_is_free = std::any_of(feeds.begin(), feeds.end(), has_free_rows);
  const Port* leader = nullptr;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const Shape& shape = feeds[i].shape;
    const bool has_rows = !shape.empty() && inputs_[i].ndim() > 0;
    is_cut_.push_back(has_rows && shape[0] == (any_is_free ? -1 : batch));
    if (!is_cut_.back()) continue;
    if (leader != nullptr && inputs_[i].shape(0) != rows_) {
      refuse("--batch: '{}' has {} rows, but '{}' has {}", leader->name, rows_, feeds[i].name,
             inputs_[i].shape(0));
    }
    leader = &feeds[i];
    rows_ = inputs_[i].shape(0);
  }
  if (leader == nullptr) refuse("--batch: no feed's first axis is free, or {} long", batch);
  if (!any_is_free && rows_ % batch != 0) {
    refuse("--batch: '{}' takes just {} rows at a time, which does not divide {}", leader->name,
           batch, rows_);
  }
  batch_ = std::min(batch, rows_);
  joined_ = output_types(batch_);
  if (batch_ == 0 || rows_ % batch_ == 0) return;
  const std::vector<TensorType> last = output_types(rows_ % batch_);
  for (std::size_t i = 0; i < last.size(); ++i) {
    if (last[i].shape == joined_[i].shape && last[i].dtype == joined_[i].dtype) continue;
    refuse(
        "--batch: the rows of the target '{}' depend on the batch's length, so they cannot be "
        "joined",
        executable.targets()[i].name);
  }
}

/// Those of batches of so many rows, once they are joined.
std::vector<TensorType> Batches::output_types(Index rows) const {
  std::vector<TensorType> types;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    types.push_back(exec::type_of(inputs_[i]));
    if (is_cut_[i]) types.back().shape[0] = rows;
  }
  types = executable_.output_types(types);
  const std::vector<Port>& feeds = executable_.feeds();
  const bool rows_are_free = std::any_of(feeds.begin(), feeds.end(), has_free_rows);
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Port& port = executable_.targets()[i];
    Shape& shape = types[i].shape;
    if (shape.empty() || shape[0] != rows || (rows_are_free && !has_free_rows(port))) {
      refuse(
          "--batch: the target '{}' has the shape {} for a batch of {}, and not a row for each "
          "row of the inputs",
          port.name, to_string(shape), rows);
    }
    shape[0] = rows_;
  }
  return types;
}

void Batches::run_into(const std::vector<std::string>& paths) const {
  std::deque<io::DraftFile> drafts;
  std::deque<exec::ArrayWriter> writers;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string header = io::npy_header(paths[i], joined_[i].dtype, joined_[i].shape);
    writers.emplace_back(drafts.emplace_back(paths[i], header).path(), paths[i],
                         std::ssize(header));
  }
  // A run is waited for only once some more are under way, and before its rows are written.
  constexpr std::size_t runs_ahead = 4;
  std::deque<RunFuture> runs;
  const auto write_oldest = [&] {
    auto writer = writers.begin();
    try {
      for (Tensor& result : runs.front().get()) (writer++)->append(std::move(result));
    } catch (const Error&) {
      // A later run's failure can surface here, and only its future names the job's line.
      for (const RunFuture& run : runs) run.get();
      throw;
    }
    runs.pop_front();
  };
  for (Index start = 0; start < rows_; start += batch_) {
    std::vector<Tensor> batch = inputs_;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (is_cut_[i]) batch[i] = slice(std::move(batch[i]), {{start, start + batch_}});
    }
    runs.push_back(executable_.run_async(std::move(batch)));
    if (runs.size() > runs_ahead) write_oldest();
  }
  while (!runs.empty()) write_oldest();
  for (exec::ArrayWriter& writer : writers) writer.finish();
  for (io::DraftFile& draft : drafts) draft.commit();
}

}  // namespace tegula::launcher
