#include <bit>

#include "base/sizes.hpp"
#include "graph/task_builder.hpp"
#include "kernels/gram.hpp"
#include "kernels/product.hpp"
#include "ops/delivery.hpp"
#include "ops/epilogue.hpp"
#include "ops/products.hpp"

namespace tegula {
namespace {

/// The axis of an operand along which the product sums.
std::size_t inner_axis(const Product& product, std::size_t operand, std::size_t ndim) {
  return ndim - ((operand == 0 ? !product.transpose_a : product.transpose_b) ? 1 : 2);
}

std::size_t outer_axis(const Product& product, std::size_t operand, std::size_t ndim) {
  return 2 * ndim - 3 - inner_axis(product, operand, ndim);
}

/// Emits the tasks of one product step.
class ProductTiler {
 public:
  ProductTiler(TaskBuilder& tasks, Index wanted)
      : tasks_(tasks),
        wanted_(wanted),
        delivery_(tasks, wanted),
        step_(tasks.step()),
        grid_(step_.grid),
        product_(step_.unpacked<Product>()),
        depth_(tasks.operand(0).grid.counts()[inner_axis(product_, 0, grid_.ndim())]) {}

  Tile make() {
    if (const Index chains = split_chains(); chains > 1) {
      make_all_from_partial_sums(chains);
    } else {
      make_side_by_side();
    }
    return delivery_.finish();
  }

 private:
  /// So many rows and columns of tiles. All axes but the last count as rows.
  struct Block {
    Index rows;
    Index columns;
  };

  Block whole() const {
    return {grid_.tile_count() / grid_.counts().back(), grid_.counts().back()};
  }

  /// The tiles that are computed rather than mirrored, of the aligned block that holds `member`.
  std::vector<Index> computed_tiles(Block block, Index member) const {
    const auto [rows, columns] = whole();
    const Index top = member / columns / block.rows * block.rows;
    const Index left = member % columns / block.columns * block.columns;
    std::vector<Index> tiles;
    for (Index row = top; row < std::min(top + block.rows, rows); ++row) {
      for (Index column = left; column < std::min(left + block.columns, columns); ++column) {
        const Index tile = row * columns + column;
        if (tile <= mirror_of(tile)) tiles.push_back(tile);
      }
    }
    return tiles;
  }

  /// Chains that are tiled one by one fill the look-ahead for a few ranks and leave the others
  /// idle. So a block that covers all ranks advances term by term, as in SUMMA. A rank with s × s
  /// of its tiles fetches 2s tiles for s² tasks, even if it has no room to keep replicas.
  Block block_that_advances_together() const {
    constexpr Index longest_side = 4;
    const RankLayout ranks = tasks_.layout();
    const bool is_long = depth_ > 16;
    const bool are_few = ranks.rows * ranks.columns <= 2;
    if (step_.is_cheap || (are_few && !is_long)) return {1, 1};
    if (are_few) {
      constexpr Index chains = 8;
      const Index columns = std::min(chains / ranks.rows, whole().columns);
      return {chains / columns, columns};
    }
    const Index room_for_sums = ranks.budget / 8 / std::max<Index>(1, step_.bytes_of(0));
    Index side = 1;
    while (is_long && side < longest_side && 4 * side * side <= room_for_sums) side *= 2;
    return {side * ranks.rows, side * ranks.columns};
  }

  /// Odd columns take each pair of terms in reverse. Their owners can then start on tiles of their
  /// own, while the first of their neighbours' is still on its way. By shape alone.
  Index term_at(Index turn, Index tile) const {
    const Index term = turn ^ (tile % grid_.counts().back() % 2);
    return term < depth_ ? term : turn;
  }

  void make_side_by_side() {
    const std::vector<Index> tiles =
        computed_tiles(block_that_advances_together(), std::min(wanted_, mirror_of(wanted_)));
    Tiles sums(tiles.size());
    for (Index k = 0; k < depth_; ++k) {
      for (std::size_t i = 0; i < tiles.size(); ++i) {
        sums[i] =
            add_term(std::move(sums[i]), tiles[i], term_at(k, tiles[i]), k + 1 == depth_, false);
      }
    }
    for (std::size_t i = 0; i < tiles.size(); ++i) deliver(tiles[i], std::move(sums[i]));
  }

  /// How many partial sums a long contraction into few tiles is split into. By shape alone.
  Index split_chains() const {
    constexpr Index most_chains = 64;
    constexpr Index room_for_partial_sums = 40 * mebibyte;
    const Index chains =
        std::min({most_chains, room_for_partial_sums / std::max<Index>(1, step_.bytes()),
                  depth_ / std::max<Index>(depth_ < 8 ? 2 : 4, grid_.tile_count())});
    return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(chains)));
  }

  /// Chain `c` takes every `chains`-th term, so that with cyclic owners it stays on one rank, and
  /// so do the first levels of the tree that joins the chains. Rounds bound a chain's length, which
  /// lets more ranks than chains work, and keeps rounding errors small.
  void make_all_from_partial_sums(Index chains) {
    constexpr Index terms_per_chain = 16;
    const std::vector<Index> tiles = computed_tiles(whole(), 0);
    std::vector<Tile> totals(tiles.size());
    for (Index first = 0, end = 0; first < depth_; first = end) {
      // The last round takes the remainder too, so that every chain has a term.
      end = first + chains * terms_per_chain;
      if (end + chains > depth_) end = depth_;
      std::vector sums(tiles.size(), std::vector<Tile>(static_cast<std::size_t>(chains)));
      for (Index k = first; k < end; ++k) {
        for (std::size_t i = 0; i < tiles.size(); ++i) {
          Tile& sum = sums[i][static_cast<std::size_t>(k % chains)];
          sum = add_term(std::move(sum), tiles[i], k, false, true);
        }
      }
      for (std::size_t i = 0; i < tiles.size(); ++i) {
        Tile round = join(sums[i], tiles[i], first == 0 && end == depth_);
        totals[i] = first == 0
                        ? std::move(round)
                        : add(std::move(totals[i]), std::move(round), tiles[i], end == depth_);
      }
    }
    for (std::size_t i = 0; i < tiles.size(); ++i) deliver(tiles[i], std::move(totals[i]));
  }

  Tile join(std::vector<Tile>& sums, Index tile, bool is_last) {
    for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) {
        sums[i] = add(std::move(sums[i]), std::move(sums[i + half]), tile, is_last && half == 1);
      }
    }
    return std::move(sums[0]);
  }

  Tile add(Tile a, Tile b, Index tile, bool is_last) {
    Tiles inputs;
    inputs.push_back(std::move(a));
    inputs.push_back(std::move(b));
    const AddProducts sum{step_.dtype, is_last ? finish(tile, inputs) : ProductFinish{}};
    return tasks_.run(sum, inputs, step_.bytes_of(tile),
                      {.follow_inputs = true, .tile = tile, .reuse = 0});
  }

  /// `sum`, if there is one, plus term `k` of `tile`.
  Tile add_term(Tile sum, Index tile, Index k, bool is_last, bool is_partial) {
    const std::size_t ndim = grid_.ndim();
    const Coords coords = grid_.coords_of(tile);
    const Coords lengths = grid_.lengths_of(tile);
    Coords stack(3 * (ndim - 2));
    Tiles inputs;
    for (std::size_t operand = 0; operand < 2; ++operand) {
      const Grid& own = tasks_.operand(operand).grid;
      Coords at(ndim);
      at[inner_axis(product_, operand, ndim)] = k;
      at[outer_axis(product_, operand, ndim)] = coords[ndim - 2 + operand];
      Index matrices = 1;
      for (std::size_t axis = ndim - 2; axis-- > 0;) {
        stack[3 * axis] = lengths[axis];
        if (own.shape()[axis] == 1) continue;
        at[axis] = coords[axis];
        stack[3 * axis + 1 + operand] = matrices;
        matrices *= lengths[axis];
      }
      inputs.push_back(tasks_.input(operand, own.index_of(at)));
    }
    Gemm gemm{
        tasks_.operand(0).dtype, lengths[ndim - 2],
        lengths[ndim - 1],       tasks_.operand(0).grid.length(inner_axis(product_, 0, ndim), k),
        product_.transpose_a,    product_.transpose_b,
        static_cast<bool>(sum),  is_on_diagonal(tile),
        span_of(stack)};
    if (sum) inputs.push_back(std::move(sum));
    if (is_last) gemm.finish = finish(tile, inputs);
    const double flops = (gemm.upper_only ? 1.0 : 2.0) * static_cast<double>(gemm.k) *
                         static_cast<double>(grid_.elements_of(tile));
    return tasks_.run(gemm, inputs, step_.bytes_of(tile),
                      {.flops = flops,
                       .follow_inputs = is_partial,
                       .tile = tile,
                       .reuse = gemm.accumulate ? 2 : -1,
                       .scratch = gram_scratch(gemm)});
  }

  /// Also appends the epilogue's operands to `inputs`.
  ProductFinish finish(Index tile, Tiles& inputs) {
    if (is_on_diagonal(tile)) return {.mirror = grid_.lengths_of(tile)[0]};
    epilogue_ = epilogue_for(tasks_, tile, product_.epilogue, inputs);
    return {.epilogue = epilogue_};
  }

  /// The tile across the diagonal of a symmetric product, and otherwise the tile itself.
  Index mirror_of(Index tile) const {
    const Index side = grid_.counts().back();
    return product_.symmetric ? tile % side * side + tile / side : tile;
  }

  bool is_on_diagonal(Index tile) const { return product_.symmetric && mirror_of(tile) == tile; }

  void deliver(Index tile, Tile made) {
    if (const Index mirror = mirror_of(tile); mirror > tile) {
      const Coords lengths = grid_.lengths_of(tile);
      const TransposeProduct transpose{size_of(step_.dtype), lengths[0], lengths[1]};
      deliver(mirror, tasks_.run(transpose, {made}, made.bytes(), {.tile = mirror}));
    }
    delivery_.deliver(tile, std::move(made));
  }

  TaskBuilder& tasks_;
  Index wanted_;
  Delivery delivery_;
  const Step& step_;
  const Grid& grid_;
  Product product_;
  /// Tiles along the axis that is summed.
  Index depth_;
  Words epilogue_;
};

Tile tile_product(TaskBuilder& tasks, Index tile) { return ProductTiler(tasks, tile).make(); }

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand >= 2) return read_by_broadcast(view, operand, tile);
  const auto product = view.step().unpacked<Product>();
  const Grid& result = view.step().grid;
  const Grid& own = view.operand(operand).grid;
  if (product.symmetric) {
    const Index position = own.coords_of(tile)[outer_axis(product, operand, 2)];
    return operand == 0 ? result.counts()[0] - position : position + 1;
  }
  const Index depth = own.counts()[inner_axis(product, operand, own.ndim())];
  return result.tile_count() / (own.tile_count() / depth);
}

const Op matmul_op{"matmul", OpKind::compute, tile_product, count_reads};

}  // namespace

const Op& product_op() { return matmul_op; }

}  // namespace tegula
