#pragma once

#include <string>

namespace tegula {

/// Whether `path` is a checkpoint, or a folder that holds some.
bool holds_checkpoints(const std::string& path);

/// Lines that describe each of them, newest first. It needs no session, and checks manifests and
/// sizes but not the elements.
std::string describe_checkpoints(const std::string& path);

}  // namespace tegula
