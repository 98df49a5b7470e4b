#pragma once

#include "launcher/train/config.hpp"

namespace tegula::launcher::train {

/// Trains as the config says, and fills its output folder. On a signal it saves a checkpoint and
/// throws an error of kind `stopped`.
void run_training(Config config, bool resume);

}  // namespace tegula::launcher::train
