#pragma once

#include <tegula/linalg.hpp>

namespace tegula {

/// `solve_triangular` for two matrices that fit, of one `linalg_type`.
Tensor substitute_tiles(Tensor t, Tensor b, TriangularOptions options);

}  // namespace tegula
