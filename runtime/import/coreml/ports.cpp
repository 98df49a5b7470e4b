#include "import/coreml/ports.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "import/coreml/types.hpp"
#include "io/quoting.hpp"

namespace tegula::import::coreml {
namespace {

/// It has no type or shape if the value is no tensor of numbers.
ModelPort port_of(const schema::Variable& variable) {
  ModelPort port{variable.name(), variable.name()};
  if (const auto dtype = dtype_in(variable.type())) {
    port.dtype = computed_as(*dtype);
    port.shape = dimensions_in(variable.type().tensor());
  }
  return port;
}

void bound(Dimension& dimension, const schema::Range& range) {
  if (range.least() < 0 || (range.most() >= 0 && range.most() < range.least())) {
    refuse("no length lies between {} and {}", range.least(), range.most());
  }
  if (dimension.length >= 0) return;
  dimension.least = range.least();
  dimension.most = std::max<Index>(range.most(), -1);
}

void allow(ModelPort& port, Shape shape) {
  const auto fits = [](const Dimension& dimension, Index length) {
    return length >= 0 && (dimension.length < 0 || dimension.length == length);
  };
  if (!std::ranges::equal(*port.shape, shape, fits)) {
    refuse("the allowed shape {} does not fit its type", to_string(shape));
  }
  port.allowed_shapes.push_back(std::move(shape));
}

void constrain(ModelPort& port, const schema::Array& array) {
  for (const auto& shape : array.shapes().items()) {
    allow(port, {shape.lengths().begin(), shape.lengths().end()});
  }
  if (!array.has_ranges()) return;
  if (array.ranges().items_size() != std::ssize(*port.shape)) {
    refuse("it has {} ranges for {} axes", array.ranges().items_size(), port.shape->size());
  }
  auto dimension = port.shape->begin();
  for (const schema::Range& range : array.ranges().items()) bound(*dimension++, range);
}

void constrain(ModelPort& port, const schema::Image& image) {
  std::vector<Dimension>& dimensions = *port.shape;
  if (dimensions.size() < 2) refuse("an image needs a height and a width");
  const auto height = dimensions.end() - 2;
  for (const auto& size : image.sizes().items()) {
    Shape shape;
    std::for_each(dimensions.begin(), height, [&](const Dimension& outer) {
      shape.push_back(outer.length < 0 ? 1 : outer.length);
    });
    shape.insert(shape.end(), {size.height(), size.width()});
    allow(port, std::move(shape));
  }
  if (image.ranges().has_height()) bound(*height, image.ranges().height());
  if (image.ranges().has_width()) bound(dimensions.back(), image.ranges().width());
}

std::string_view kind_of(const schema::Image& image) {
  constexpr int rgb = 20;
  constexpr int bgr = 30;
  if (image.colours() == rgb) return "an RGB";
  return image.colours() == bgr ? "a BGR" : "a grey";
}

void describe(Model& model, ModelPort& port, const schema::Feature::Type& type) {
  try {
    if (type.has_image()) {
      constrain(port, type.image());
      model.facts.push_back(
          fmt::format("{} is {} image", io::quoted(port.name), kind_of(type.image())));
    } else {
      constrain(port, type.array());
    }
  } catch (const Error& error) {
    refuse("the input {}: {}", io::quoted(port.name), error.what());
  }
}

using Ports = std::unordered_map<std::string, ModelPort>;

/// Its label and its dictionary of probabilities are given out as arrays.
void declare_classifier(const schema::Operation& operation, Ports& made) {
  if (operation.outputs_size() != 2) return;
  ModelPort& label = made[operation.outputs(0).name()];
  label.dtype = DType::int64;
  label.shape.emplace(1);
  for (const auto& input : operation.inputs()) {
    if (input.name() != "probabilities" || input.argument().bindings_size() != 1) continue;
    made[operation.outputs(1).name()] = made[input.argument().bindings(0).name()];
  }
}

}  // namespace

void add_inputs(Model& model, const schema::Function& function, const Features& features) {
  for (const schema::Variable& input : function.inputs()) {
    ModelPort port = port_of(input);
    if (!port.shape) {
      const std::string what =
          port.dtype ? "unknown rank" : "type " + unsupported_type_name(input.type());
      model.unsupported.insert(fmt::format("the {} of {}", what, io::quoted(port.name)));
      port = {port.name, port.value, DType::float32, std::vector<Dimension>{}};
    } else if (const auto feature = std::find_if(
                   features.begin(), features.end(),
                   [&](const schema::Feature& each) { return each.name() == port.name; });
               feature != features.end()) {
      describe(model, port, feature->type());
    }
    model.inputs.push_back(std::move(port));
  }
}

void add_outputs(Model& model, const schema::Block& block) {
  Ports made;
  for (const schema::Operation& operation : block.operations()) {
    for (const schema::Variable& output : operation.outputs())
      made[output.name()] = port_of(output);
    if (operation.op() == "classify") declare_classifier(operation, made);
  }
  for (const std::string& name : block.outputs()) {
    const ModelPort& type = made[name];
    model.outputs.push_back({name, name, type.dtype, type.shape});
  }
}

}  // namespace tegula::import::coreml
