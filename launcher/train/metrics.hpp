#pragma once

#include <optional>
#include <string>

#include "session/report/curves.hpp"

#include <tegula/shape.hpp>

namespace tegula::launcher::train {

struct EpochResult {
  Index epoch = 0;  ///< From 1.
  Index steps = 0;  ///< Since the start of the run.
  double loss = 0;
  double lr = 0;
  double seconds = 0;
  std::optional<double> test_loss{};
  std::optional<double> test_accuracy{};
};

/// metrics.jsonl, and the learning curves of the report.
class Metrics {
 public:
  /// Replaces the file by `text`, which is what a checkpoint holds of it.
  Metrics(std::string path, std::string text);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  /// Hands the curves to the report, however the run ends.
  ~Metrics();

  const std::string& text() const { return text_; }
  Index epochs() const { return epochs_; }

  /// `epoch` is how far the run has come.
  void add_step(double epoch, double loss);
  void add_epoch(const EpochResult& result);

 private:
  void add_to_curves(std::string_view line);

  std::string path_;
  std::string text_;
  Index epochs_ = 0;
  watching::Curve recent_{"loss", "loss of recent steps"};
  watching::Curve loss_{"loss", "loss of the epoch"};
  watching::Curve test_loss_{"loss", "test loss"};
  watching::Curve accuracy_{"accuracy", "test accuracy"};
  /// A point of `recent_` is the mean of `stride_` steps.
  Index stride_ = 1;
  Index gathered_ = 0;
  double gathered_loss_ = 0;
};

}  // namespace tegula::launcher::train
