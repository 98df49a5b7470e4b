#pragma once

#include <string>
#include <vector>

#include <tegula/model.hpp>

namespace tegula::nn {

/// Every name of every parameter, in the order of `Model::parameters`.
std::vector<NamedParameter> all_names(const Model& model, VisitOptions options = {});

}  // namespace tegula::nn
