#pragma once

#include <optional>
#include <string>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

// ONNX's numbers for element types, as in `Cast`'s attribute `to`.

namespace tegula::import::onnx {

/// Nothing if Tegula lacks the type.
std::optional<DType> find_dtype(Index code);
/// Refuses such a type by name.
DType dtype_for(Index code);
/// "float32", "string", "float8e4m3fn", "number 99".
std::string type_name(Index code);

}  // namespace tegula::import::onnx
