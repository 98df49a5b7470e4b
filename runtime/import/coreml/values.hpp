#pragma once

#include <coreml.pb.h>

#include <optional>

#include "import/coreml/package.hpp"
#include "import/model.hpp"

// The types and values of an ML program.

namespace tegula::import::coreml {

namespace schema = coreml_schema;

/// Nothing unless it is a tensor of a type that Tegula has. Integers under 8 bits take a byte.
std::optional<DType> dtype_in(const schema::Type& type);
/// "string", "state", "list or dictionary".
std::string unsupported_type_name(const schema::Type& type);
/// Nothing if the rank is not known.
std::optional<std::vector<Dimension>> dimensions_in(const schema::TensorType& type);

/// Null unless the value is one string.
const std::string* text_in(const schema::Value& value);

/// The tensor of a value for which `dtype_in` gives a type. A large one stays in its weight file,
/// unless its elements are packed. Any other has the type in which it is computed.
Constant constant_in(const schema::Value& value, const Package& package);

/// A byte for each of the fields of `bits` bits that fill `packed` from the lowest bit up.
Constant unpacked(std::string_view packed, Index bits, DType dtype, const Shape& shape);

}  // namespace tegula::import::coreml
