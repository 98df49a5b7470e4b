#pragma once

#include "import/coreml/values.hpp"

namespace tegula::import::coreml {

using Features = google::protobuf::RepeatedPtrField<schema::Feature>;

/// Adds a function's inputs. `features` say which lengths their free dimensions may take.
void add_inputs(Model& model, const schema::Function& function, const Features& features);

void add_outputs(Model& model, const schema::Block& block);

}  // namespace tegula::import::coreml
