#pragma once

#include <tegula/model.hpp>

#include "launcher/train/settings.hpp"

namespace tegula::launcher::train {

/// What a layer is made from.
struct LayerSite {
  /// The length of a sample's first or last axis. Refuses a sample that has none.
  Index channels() const;
  Index width() const;

  Settings& call;
  /// Of one sample that reaches the layer.
  Shape shape;
  DType dtype;
};

/// What a layer asks of its input.
enum class Intake : std::uint8_t {
  anything,  ///< It keeps the shape, and has no view on channels.
  numbers,
  indices,
  lines,   ///< (batch, channels, length)
  images,  ///< (batch, channels, height, width)
};

struct LayerKind {
  std::string_view name;
  Names arguments;
  Intake intake;
  nn::AnyModel (*make)(const LayerSite&);
};

const std::vector<LayerKind>& layer_kinds();

}  // namespace tegula::launcher::train
