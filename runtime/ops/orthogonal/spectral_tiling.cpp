#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "ops/bundle.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/orthogonal/band_reduction.hpp"
#include "ops/orthogonal/tiled.hpp"

namespace tegula {
namespace {

struct Spectral {
  Index ranks;
  Band band;
  double cutoff = 0;

  auto fields() { return std::tie(ranks, band, cutoff); }
};

/// The iterations on the diagonals take about as long as so many operations in a product.
double iteration_flops(const Band& band) {
  return 500 * static_cast<double>(band.order * band.order);
}

void deliver_strips(Bundle& bundle, std::size_t part, TileMatrix& strips) {
  for (Index j = 0; j < strips.columns().count(); ++j) {
    bundle.deliver(part, j, std::move(strips.at(0, j)));
  }
}

/// The vectors of the band, in strips of whole columns.
TileMatrix band_vectors(const Workshop& shop, const Band& band, const Tile& tree, bool right,
                        Index strip_width) {
  const Index order = band.order;
  TileMatrix strips(shop, {order, order}, {order, strip_width});
  for (Index j = 0; j < strips.columns().count(); ++j) {
    const Range columns = strips.columns()[j];
    const Index elements = order * columns.length();
    const Index scratch = 2 * elements + BandVectors::block * (order + columns.length());
    strips.at(0, j) = shop.tasks.run(
        BandVectors{band, right, columns.first, columns.length()}, {tree},
        elements * size_of(band.dtype),
        strips.site(0, j).hints(static_cast<double>(2 * order * elements), 8 * scratch));
  }
  return strips;
}

/// The parts are the values, and then any left and right vectors.
Tile tile_spectrum(TaskBuilder& tasks, Index tile) {
  Bundle bundle(tasks, tile);
  const auto spectral = tasks.step().unpacked<Spectral>();
  const Band& band = spectral.band;
  const Workshop shop{tasks, band.dtype, spectral.ranks};
  const std::size_t parts = bundle.parts().size();
  Reduction reduction = reduce_to_diagonals(shop, band, parts > 1);
  const TaskHints nearby = Site{}.hints(iteration_flops(band), 128 * band.order);
  // With vectors, the values are found on another rank in the meantime.
  TaskHints aside = nearby;
  if (parts > 1) aside.rank = static_cast<Rank>(1 % shop.ranks);
  bundle.deliver(0, 0,
                 tasks.run(BandValues{band}, {reduction.diagonals}, bundle.bytes_of(0, 0), aside));
  if (parts == 1) return bundle.finish();
  const DivideBand divide{band};
  const Tile tree = tasks.run(divide, {reduction.diagonals}, divide.bytes(), nearby);
  reduction.diagonals = {};
  for (std::size_t part = 1; part < parts; ++part) {
    const bool right = part == 2;
    TileMatrix strips = band_vectors(shop, band, tree, right, bundle.parts()[part].grid.tile()[1]);
    (right ? reduction.right : reduction.left).apply_to(strips, Apply::q);
    deliver_strips(bundle, part, strips);
  }
  return bundle.finish();
}

Tile tile_least_norm(TaskBuilder& tasks, Index tile) {
  Bundle bundle(tasks, tile);
  const auto spectral = tasks.step().unpacked<Spectral>();
  const Band& band = spectral.band;
  const Workshop shop{tasks, band.dtype, spectral.ranks};
  Reduction reduction = reduce_to_diagonals(shop, band, true);
  TileMatrix strips = TileMatrix::of_operand(shop, 1);
  reduction.left.apply_to(strips, Apply::q_transposed);
  for (Index j = 0; j < strips.columns().count(); ++j) {
    Tile& strip = strips.at(0, j);
    const Index columns = strips.columns()[j].length();
    const Index scratch = 2 * DivideBand{band}.bytes() + 16 * band.order * columns;
    strip = tasks.run(SolveBand{band, columns, spectral.cutoff}, {reduction.diagonals, strip},
                      strip.bytes(), strips.site(0, j).hints(iteration_flops(band), scratch));
  }
  reduction.right.apply_to(strips, Apply::q);
  deliver_strips(bundle, 0, strips);
  return bundle.finish();
}

const Op eigh_op{"eigh", OpKind::compute, tile_spectrum, read_lower_triangle};
const Op svd_op{"svd", OpKind::compute, tile_spectrum};
const Op least_norm_op{"lstsq", OpKind::compute, tile_least_norm};

/// Also cuts `a` to suit. A wider band makes for faster products, but a longer chase on one rank.
Spectral prepare(Tensor& a, bool symmetric) {
  const Index order = a.shape(0);
  const Index side = tile_option().value_or(order <= 2048 ? 256 : 512);
  const Index width = std::min({side, order, Index{order <= 2048 ? 32 : 64}});
  a = with_square_tiles(std::move(a), side >= order ? order : side / width * width);
  return {session_ranks(), {a.dtype(), symmetric, order, width}};
}

/// Whole columns, about a tile's elements of them.
Grid column_strips(Index rows, Index columns) {
  // Odd multiples of 48 fill the kernels' registers, and spread a strip's rows over the cache.
  Index width = 240;
  while (width > 48 && (width * rows > most_tile_elements || 2 * width > columns)) width -= 96;
  return {{rows, columns}, {rows, tile_option().value_or(width)}};
}

std::vector<Tensor> run_spectral(const Op& op, const Spectral& spectral,
                                 const std::vector<Part>& parts, std::vector<Tensor> operands) {
  std::vector<Tensor> results =
      make_bundle(op, parts.back().grid, parts, packed(spectral), std::move(operands));
  for (Tensor& result : results) {
    const Grid usual = default_grid(result.shape());
    result = retile(std::move(result), usual.tile());
  }
  return results;
}

std::vector<Tensor> spectrum(const Op& op, Tensor a, std::size_t sides) {
  const Spectral spectral = prepare(a, &op == &eigh_op);
  const Index order = a.shape(0);
  std::vector<Part> parts{{a.dtype(), {{order}, {order}}}};
  parts.insert(parts.end(), sides, {a.dtype(), column_strips(order, order)});
  return run_spectral(op, spectral, parts, tensors(std::move(a)));
}

}  // namespace

std::vector<Tensor> tiled_eigh(Tensor a, bool vectors) {
  return spectrum(eigh_op, std::move(a), vectors ? 1 : 0);
}

std::vector<Tensor> tiled_svd(Tensor a, bool vectors) {
  return spectrum(svd_op, std::move(a), vectors ? 2 : 0);
}

Tensor tiled_least_norm(Tensor a, Tensor b, double cutoff) {
  Spectral spectral = prepare(a, false);
  spectral.cutoff = cutoff;
  const Part solution{a.dtype(), column_strips(b.shape(0), b.shape(1))};
  b = retile(std::move(b), solution.grid.tile());
  return run_spectral(least_norm_op, spectral, {solution}, tensors(std::move(a), std::move(b)))[0];
}

}  // namespace tegula
