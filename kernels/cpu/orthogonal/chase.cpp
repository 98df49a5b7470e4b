#include <vector>

#include "kernels/copies.hpp"
#include "kernels/cpu/orthogonal/frames.hpp"
#include "kernels/cpu/orthogonal/reflections.hpp"
#include "kernels/orthogonal.hpp"

namespace tegula {
namespace {

using blas::View;

template <class T>
struct Reflector {
  explicit Reflector(Index width) : v(static_cast<std::size_t>(width)) {}

  T tau = 0;
  std::vector<T> v;
};

/// Narrows a band to one subdiagonal. Each reflector makes a bulge further down, of which the next
/// clears the first column or row alone; later sweeps clear the rest.
template <class T>
class Chase {
 public:
  Chase(const Sweeps& sweeps, const KernelCall& call)
      : sweeps_(sweeps),
        call_(call),
        a_(view_in<T>(call.outputs[0], sweeps.band.frame())),
        right_(sweeps.band.width),
        x_(right_.v),
        y_(right_.v),
        line_(right_.v) {}

  void run() {
    // A few sweeps follow each other one step apart, so that they find the band in the cache.
    constexpr Index together = 4;
    std::vector<Reflector<T>> pending(together, right_);
    for (Index first = 0; first < sweeps_.count; first += together) {
      const Index count = std::min(together, sweeps_.count - first);
      for (Index time = 0; time < sweeps_.steps() + count; ++time) {
        for (Index i = 0; i < std::min(count, time + 1); ++i) {
          advance(first + i, time - i, pending[static_cast<std::size_t>(i)]);
        }
      }
    }
  }

 private:
  /// `left` comes from the step before, and is replaced by the one for the next.
  void advance(Index sweep, Index step, Reflector<T>& left) {
    const Index start = sweeps_.start(sweep, step);
    const Index length = sweeps_.length(sweep, step);
    if (length == 0) return;
    if (step == 0) left.tau = loops_.annihilate(&a_(start, start - 1), left.v.data(), length);
    const View<T> diagonal = a_.block(start, start, length, length);
    if (sweeps_.band.symmetric) {
      // Only the last row is new to the square, in all but the very first sweep.
      mirror(diagonal, sweeps_.first + sweep == 0 ? 0 : length - 1);
      reflect_symmetric(diagonal, left);
      right_ = left;
    } else {
      reflect_and_clear(diagonal.transposed(), left, right_);
    }
    record(1, left, sweep, step);
    record(2, right_, sweep, step);
    if (const Index below = sweeps_.length(sweep, step + 1); below > 0) {
      reflect_and_clear(a_.block(start + length, start, below, length), right_, left);
    }
  }

  static void mirror(View<T> square, Index first_row) {
    for (Index row = first_row; row < square.rows; ++row) {
      for (Index column = 0; column < row; ++column) square(column, row) = square(row, column);
    }
  }

  void reflect_symmetric(View<T> square, const Reflector<T>& h) {
    const T* v = h.v.data();
    T* x = x_.data();
    loops_.times(square, v, x);
    const T half = h.tau * loops_.dot(x, v, square.rows) / 2;
    for (Index i = 0; i < square.rows; ++i) x[i] = h.tau * (x[i] - half * v[i]);
    loops_.subtract_two(square, x, v, v, x);
  }

  /// Applies `given` from the right, and then from the left the reflector `made`, which clears the
  /// first column. One pass writes both.
  void reflect_and_clear(View<T> block, const Reflector<T>& given, Reflector<T>& made) {
    const T* v = given.v.data();
    T* u = made.v.data();
    T* x = x_.data();
    T* y = y_.data();
    T* line = line_.data();
    multiply(block, v, x);
    for (Index i = 0; i < block.rows; ++i) {
      x[i] *= given.tau;
      line[i] = block(i, 0) - x[i];
    }
    made.tau = loops_.annihilate(line, u, block.rows);
    multiply(block.transposed(), u, y);
    const T overlap = loops_.dot(x, u, block.rows);
    for (Index j = 0; j < block.columns; ++j) y[j] = made.tau * (y[j] - overlap * v[j]);
    if (block.row_stride == 1) {
      loops_.subtract_two(block, x, v, u, y);
    } else {
      loops_.subtract_two(block.transposed(), v, x, y, u);
    }
    for (Index i = 0; i < block.rows; ++i) block(i, 0) = line[i];
  }

  void multiply(View<T> block, const T* x, T* y) const {
    if (block.row_stride == 1) return loops_.times(block, x, y);
    loops_.transpose_times(block.transposed(), x, y);
  }

  void record(std::size_t output, const Reflector<T>& h, Index sweep, Index step) const {
    if (output >= call_.outputs.size()) return;
    T* to = call_.output<T>(output) + sweeps_.offset(sweep, step);
    std::copy_n(h.v.data(), sweeps_.length(sweep, step), to);
    to[0] = h.tau;
  }

  const Reflections<T>& loops_ = reflections<T>();
  const Sweeps& sweeps_;
  const KernelCall& call_;
  View<T> a_;
  Reflector<T> right_;
  std::vector<T> x_;
  std::vector<T> y_;
  std::vector<T> line_;
};

void run_chase(const ChaseBulges& chase, const KernelCall& call) {
  resume_output(call);
  for (const TileBytes& record : call.outputs.subspan(1)) {
    std::fill_n(record.data, record.size, std::byte{});
  }
  blas::with_real_type(chase.sweeps.band.dtype,
                       [&](auto zero) { Chase<decltype(zero)>(chase.sweeps, call).run(); });
}

/// A reflector overlaps only those of later sweeps at its own step or an earlier one. So the steps
/// can be the outer loop, and the rows in use slide by one, within the first-level cache.
template <class T>
void reflect_chunk(const ApplySweeps& apply, const T* record, View<T> rows) {
  const Reflections<T>& loops = reflections<T>();
  const Sweeps& sweeps = apply.sweeps;
  const Band& band = sweeps.band;
  const auto run = [&](Index sweep, Index step, Index count) {
    const Index start = sweeps.start(sweep, step);
    loops.reflect_chunk(&rows(start - sweeps.first, 0), rows.row_stride,
                        record + sweeps.offset(sweep, step), count, band.width, band.order - start);
  };
  for (Index i = 0; i < sweeps.steps(); ++i) {
    const Index step = apply.transposed ? sweeps.steps() - 1 - i : i;
    const Index count = std::min(sweeps.count, band.order - sweeps.start(0, step));
    if (apply.transposed) {
      for (Index sweep = 0; sweep < count; ++sweep) run(sweep, step, 1);
    } else {
      run(count - 1, step, count);
    }
  }
}

template <class T>
void apply_sweeps(const ApplySweeps& apply, const KernelCall& call) {
  const Index chunk = reflections<T>().chunk;
  const Index order = apply.sweeps.band.order;
  const View<T> strip =
      blas::view_of<T>(call.outputs[0], order, apply.columns).row_range(apply.sweeps.first, order);
  // Rows that far apart would share a few sets of the cache.
  const bool is_crowded = strip.columns * sizeof(T) % 512 == 0;
  std::vector<T> memory;
  for (Index first = 0; first < strip.columns; first += chunk) {
    const View<T> part = strip.column_range(first, std::min(first + chunk, strip.columns));
    if (part.columns == chunk && !is_crowded) {
      reflect_chunk(apply, call.input<T>(1), part);
      continue;
    }
    memory.resize(static_cast<std::size_t>(strip.rows * chunk));
    const View<T> dense = blas::row_major(memory.data(), strip.rows, chunk);
    blas::copy(part, dense.column_range(0, part.columns));
    blas::fill(dense.column_range(part.columns, chunk), 0);
    reflect_chunk(apply, call.input<T>(1), dense);
    blas::copy(dense.column_range(0, part.columns), part);
  }
}

void run_apply(const ApplySweeps& apply, const KernelCall& call) {
  resume_output(call);
  blas::with_real_type(apply.sweeps.band.dtype,
                       [&](auto zero) { apply_sweeps<decltype(zero)>(apply, call); });
}

const KernelEntry<ChaseBulges, run_chase> chase_entry;
const KernelEntry<ApplySweeps, run_apply> apply_entry;

}  // namespace
}  // namespace tegula
