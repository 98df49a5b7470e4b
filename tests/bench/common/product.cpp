#include "common/product.hpp"

#include <cmath>
#include <limits>

namespace bench {
namespace {

std::uint64_t scramble(Index position) {
  const std::uint64_t bits = static_cast<std::uint64_t>(position + 1) * 0x9e3779b97f4a7c15;
  return (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93 >> 40;
}

}  // namespace

double noise(Index position) { return static_cast<double>(scramble(position)) * 0x1p-24 - 0.5; }

Product::Product(const Arguments& arguments)
    : single(arguments.at(0) == "float32"),
      gram(arguments.at(1) == "gram"),
      m(std::stol(arguments.at(2))),
      n(std::stol(arguments.at(3))),
      k(std::stol(arguments.at(4))),
      runs(std::stol(arguments.at(5))) {}

double Product::a(Index row, Index column) const {
  return gram ? b(column, row) : noise(k * n + row * k + column);
}

double Product::b(Index row, Index column) const { return noise(row * n + column); }

double Product::c(Index row, Index column, Index first, Index last) const {
  long double sum = 0;
  for (Index i = first; i < last; ++i) sum += a(row, i) * b(i, column);
  return static_cast<double>(sum);
}

void Product::check(double actual, double expected) const {
  const double epsilon =
      single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const double scale = static_cast<double>(k) + 100 * std::abs(expected);
  require(std::abs(actual - expected) <= epsilon * scale, "the product is wrong");
}

void sample(Index rows, Index columns, const std::function<void(Index, Index)>& visit) {
  if (rows == 0 || columns == 0) return;
  for (const Index row : {Index{0}, rows - 1}) {
    for (const Index column : {Index{0}, columns - 1}) visit(row, column);
  }
  for (Index i = 0; i < 400; ++i) {
    visit(static_cast<Index>(scramble(2 * i)) % rows,
          static_cast<Index>(scramble(2 * i + 1)) % columns);
  }
}

}  // namespace bench
