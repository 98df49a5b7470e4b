#include "launcher/train/metrics.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "io/file_versions.hpp"

namespace tegula::launcher::train {

using Json = nlohmann::ordered_json;

Metrics::Metrics(std::string path, std::string text)
    : path_(std::move(path)), text_(std::move(text)) {
  io::DraftFile(path_, text_).commit();
  std::istringstream lines(text_);
  for (std::string line; std::getline(lines, line);) add_to_curves(line);
}

Metrics::~Metrics() { watching::report_curves({recent_, loss_, test_loss_, accuracy_}); }

void Metrics::add_step(double epoch, double loss) {
  constexpr std::size_t most_points = 400;
  gathered_loss_ += loss;
  if (++gathered_ < stride_) return;
  auto& points = recent_.points;
  points.push_back({epoch, std::exchange(gathered_loss_, 0) / static_cast<double>(stride_)});
  gathered_ = 0;
  if (points.size() < most_points) return;
  for (std::size_t i = 0; i < most_points / 2; ++i) {
    points[i] = {points[2 * i + 1].epoch, (points[2 * i].value + points[2 * i + 1].value) / 2};
  }
  points.resize(most_points / 2);
  stride_ *= 2;
}

void Metrics::add_epoch(const EpochResult& result) {
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  const Json fields{{"epoch", result.epoch},
                    {"loss", result.loss},
                    {"test_loss", or_null(result.test_loss)},
                    {"test_accuracy", or_null(result.test_accuracy)},
                    {"seconds", result.seconds},
                    {"steps", result.steps},
                    {"lr", result.lr}};
  const std::string line = fields.dump() + '\n';
  io::File file = io::File::for_writing(path_, path_);
  file.write(std::ssize(text_), line.data(), std::ssize(line));
  file.close();
  text_ += line;
  add_to_curves(line);
}

void Metrics::add_to_curves(std::string_view line) {
  const Json fields = Json::parse(line);
  const auto epoch = static_cast<double>(++epochs_);
  for (const auto& [curve, key] :
       {std::pair{&loss_, "loss"}, {&test_loss_, "test_loss"}, {&accuracy_, "test_accuracy"}}) {
    if (fields.at(key).is_number()) curve->points.push_back({epoch, fields.at(key).get<double>()});
  }
}

}  // namespace tegula::launcher::train
