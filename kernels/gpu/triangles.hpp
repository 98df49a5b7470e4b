#pragma once

#include "kernels/gpu/matrices.hpp"

namespace tegula::gpu {

/// c += alpha·a·b, on and below the diagonal. The product is symmetric, and `a` is stored as the
/// transpose of `b` is.
void add_lower_product(Device& device, double alpha, const View& a, const View& b, const View& c);

struct Triangle {
  View matrix;
  bool upper = false;
  bool unit_diagonal = false;
};
/// Replaces `b` by the x for which triangle·x = b.
void substitute(Device& device, const Triangle& triangle, const View& b);

/// A static object that gives a back end's own routines for both, which get no empty matrices.
/// Other back ends make them of products and small kernels.
struct TriangleLibrary {
  TriangleLibrary(DeviceKind kind, decltype(&add_lower_product) own_addition,
                  decltype(&substitute) own_substitution);

  decltype(&add_lower_product) addition;
  decltype(&substitute) substitution;
};

}  // namespace tegula::gpu
