#include "launcher/train/samples.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/files.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>
#include <thread>

#include "graph/graph.hpp"
#include "ops/files/picked_rows.hpp"
#include "session/signals.hpp"

namespace tegula::launcher::train {
namespace {

/// Unpacking may take minutes, and a stop loses nothing by cutting it short.
void wait_unless_stopped() {
  constexpr std::chrono::milliseconds pause(2);
  constexpr int most_pauses_after_signal = 100;
  const std::shared_ptr<Outcome> done = Graph::current().demand(nullptr);
  for (int pauses = 0; !done->settled(); std::this_thread::sleep_for(pause)) {
    if (stop_signal() == 0 || ++pauses < most_pauses_after_signal) continue;
    Graph::current().cancel();
    throw Error(ErrorKind::stopped,
                fmt::format("stopped by {} while the data was unpacked; --resume goes on",
                            signal_name(stop_signal())));
  }
}

}  // namespace

SampleFile::SampleFile(Settings& data, const std::string& key)
    : key_(key), place_(data.at(key).where) {
  const Setting& given = data.at(key);
  for (const Setting& path : given.items.value_or(std::vector{given}))
    paths_.push_back(path.text());
  where_ = fmt::format("{}: {}", place_, fmt::join(paths_, ", "));
  Tensor array = load_array();
  type_.shape = array.shape();
  type_.dtype = array.dtype();
  if (array.ndim() == 0 || array.size() == 0) {
    refuse("{}: its shape {} holds no samples", where_, to_string(array.shape()));
  }
  // A handle to any other would have it read into memory.
  if (can_pick_rows(array)) whole_ = std::move(array);
}

Tensor SampleFile::load_array() const {
  return Settings(place_).blame([this] { return load_all(paths_); });
}

void SampleFile::open(const std::string& folder) {
  if (whole_.has_value()) return;
  std::error_code reported_by_save;
  std::filesystem::create_directories(folder, reported_by_save);
  const std::string path = fmt::format("{}/{}.safetensors", folder, key_);
  save(path, load_array());
  wait_unless_stopped();
  whole_ = load(path);
  if (whole_.shape() != type_.shape) fail("{}: it changed while it was read", where_);
}

Samples::Samples(Settings& data, const std::string& prefix)
    : inputs(data, prefix + "inputs"), labels(data, prefix + "labels") {
  if (labels.count() != inputs.count()) {
    refuse("{}: it has {} samples, but data.{}inputs has {}", labels.where(), labels.count(),
           prefix, inputs.count());
  }
}

void Samples::open(const std::string& folder) {
  inputs.open(folder);
  labels.open(folder);
}

std::vector<Tensor> Samples::batch(Index first, Index count, Index tile_rows,
                                   const std::optional<Shuffle>& shuffle) const {
  Words rows;
  rows.reserve(static_cast<std::size_t>(count));
  for (Index at = first; at < first + count; ++at) rows.push_back(shuffle ? (*shuffle)[at] : at);
  return {pick_rows(inputs.whole(), rows, tile_rows), pick_rows(labels.whole(), rows, tile_rows)};
}

std::optional<Samples> test_samples(Settings& data, const Samples& training) {
  if (!data.has("test_inputs") && !data.has("test_labels")) return std::nullopt;
  Samples test(data, "test_");
  const Shape shape = sample_shape(test.inputs.type().shape);
  const Shape wanted = sample_shape(training.inputs.type().shape);
  if (shape != wanted) {
    refuse("{}: its samples have the shape {}, but those of data.inputs have {}",
           test.inputs.where(), to_string(shape), to_string(wanted));
  }
  return test;
}

void require_all(const SampleFile& file, const std::function<Tensor(Tensor)>& is_right,
                 std::string_view expected) {
  const auto values = [&file] { return astype(file.whole(), DType::float64); };
  if (all(is_right(values())).item<bool>()) return;
  const auto position = argmin(astype(is_right(values()), DType::uint8)).item<Index>();
  const Tensor value = slice(reshape(values(), {-1}), {{position, position + 1}});
  refuse("{}: sample {} has {}, which is out of range: expected {}", file.where(),
         position / (file.whole().size() / file.count()), value.item<double>(), expected);
}

void require_indices(const SampleFile& file, Index least, Index end, std::string_view what) {
  const auto is_index = [=](const Tensor& x) { return (x >= least) & (x < end) & (x == floor(x)); };
  require_all(file, is_index, fmt::format("{} from {} to {}", what, least, end - 1));
}

}  // namespace tegula::launcher::train
