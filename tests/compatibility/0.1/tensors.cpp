#include <cmath>
#include <numbers>

#include "checks.hpp"

using namespace tegula;

void use_elementwise() {
  const Tensor h = array({0.5});
  const Tensor k = array({6, -7});
  expect(concat({sqrt(h), exp(h), expm1(h), log(h), log1p(h), log2(h), log10(h), erf(h)}),
         {std::sqrt(0.5), std::exp(0.5), std::expm1(0.5), std::log(0.5), std::log1p(0.5), -1,
          std::log10(0.5), std::erf(0.5)});
  expect(concat({asin(sin(h)), acos(cos(h)), atan(tan(h)), asinh(sinh(h)), acosh(cosh(h)),
                 atanh(tanh(h)), real(h), conj(h), positive(+h), negative(-h), abs(-h), relu(h)}),
         std::vector(12, 0.5));
  expect(concat({floor(h), ceil(h), trunc(h), round(h), sign(h), square(h), reciprocal(h)}),
         {0, 1, 0, 0, 1, 0.25, 2});
  expect(
      concat({sigmoid(h), gelu(h), atan2(h, h), hypot(h, 1.2), logaddexp(h, h), copysign(h, -1)}),
      {0.6224593, 0.3457312, std::numbers::pi / 4, 1.3, 0.5 + std::log(2), -0.5});
  expect(concat({add(h, 1), subtract(h, 1), multiply(h, 3), divide(h, 2), pow(h, 3), maximum(h, 1),
                 minimum(h, 1), clip(h, ClipOptions{.min = 0, .max = 0.25})}),
         {1.5, -0.5, 1.5, 0.25, 0.125, 1, 0.5, 0.25});
  expect(concat({floor_divide(k, 4), remainder(k, 4), k % 4, where(k > 0, 1, 2)}),
         {1, -2, 2, 1, 2, 1, 1, 2});
  expect(concat({equal(h, 1), not_equal(h, 1), less(h, 1), less_equal(h, 1), greater(h, 1),
                 greater_equal(h, 1), h == 1, h != 1, h<1, h <= 1, h> 1, h >= 1}),
         {0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0});
  expect(concat({isnan(h), isinf(h), isfinite(h), signbit(h), logical_and(h, 0), logical_or(h, 0),
                 logical_xor(h, 1), logical_not(h), nextafter(h, 1) > h}),
         {0, 0, 1, 0, 0, 1, 0, 0, 1});
  const Tensor six = array({6});
  const std::vector<double> bits{2, 7, 5, -7, 12, 3};
  expect(concat({bitwise_and(six, 3), bitwise_or(six, 3), bitwise_xor(six, 3), bitwise_invert(six),
                 bitwise_left_shift(six, 1), bitwise_right_shift(six, 1)}),
         bits);
  expect(concat({six & 3, six | 3, six ^ 3, ~six, six << 1, six >> 1}), bits);
  Tensor x = six;
  (((((((((x += 2) -= 1) *= 2) %= 9) &= 7) |= 8) ^= 1) <<= 2) >>= 1) /= 5;
  expect(x, {4.8});

  expect(result_type({k, 1.5}) == DType::float64 && can_cast(DType::int8, DType::int16));
  expect(promote(DType::uint8, DType::int8) == DType::int16 && isdtype(DType::uint16, "integral"));
  expect(name_of(DType::boolean) == "bool" && dtype_named("bfloat16") == DType::bfloat16);
  expect(size_of(DType::float16) == 2 && dtype_of<std::uint32_t>() == DType::uint32);
  expect(is_floating(DType::float32) && is_integer(DType::int32) &&
         is_signed_integer(DType::int64) && is_unsigned_integer(DType::uint64));
  Operand operand = h;
  expect(!operand.is_number() && operand.tensor().has_value() && operand.take_tensor().size() == 1);
  expect(Operand(Scalar(2)).number().as<int>() == 2 && Scalar(2).dtype() == DType::int64);
}

void use_arrays() {
  const Tensor m = array(NestedNumbers{{1, 2}, {3, 4}}, CreationOptions{.dtype = DType::float64});
  const Tensor v = from_vector<double>({3, 1, 2}, {3});
  expect(NestedNumbers(1).number && NestedNumbers{1, 2}.items.size() == 2);
  expect(m.shape() == Shape{2, 2} && m.shape(-1) == 2 && m.ndim() == 2 &&
         element_count({2, 3}) == 6);
  expect(retile(m, {1, 2}).tile_shape() == Shape{1, 2} && to_string(m.shape()) == "(2, 2)");
  expect(from_bytes(v.to_bytes(), {3}, v.dtype()), {3, 1, 2});
  Future<std::vector<double>> future = v.to_vector_async<double>();
  synchronize();
  expect(future.ready() && future.get()[0] == 3);
  expect(sum(v).item<double>() == 6 && sum(v).item().as<Index>() == 6);
  Tensor copy = v.clone();
  copy.fill(7);
  expect(copy - v, {4, 6, 5});

  expect(concat({full({1}, 2), zeros({1}), ones({1}), empty({1}), asarray(arange(2))}),
         {2, 0, 1, 0, 0, 1});
  expect(full_like(v, 2) + zeros_like(v) + ones_like(v) + empty_like(v), {3, 3, 3});
  expect(floor(uniform({2}, UniformOptions{.seed = 1, .low = 4, .high = 5})), {4, 4});
  expect(isfinite(normal({1}, NormalOptions{.seed = 1, .dtype = DType::float32})), {1});
  expect(linspace(0, 1, 2, LinspaceOptions{.endpoint = false}) + arange(2, 6, 2), {2, 4.5});
  expect(eye(1, EyeOptions{.columns = 2, .k = 1}), {0, 1});
  expect(tril(m) + triu(m, BandOptions{.k = 1}) - diag(diag(m)), {0, 2, 3, 0});
  expect(meshgrid({v, arange(1)}, MeshgridOptions{.indexing = "ij"})[0], {3, 1, 2});

  for (const Tensor& turned :
       {m.T(), transpose(m), matrix_transpose(m), permute_dims(m, {1, 0}), moveaxis(m, {0}, {1})}) {
    expect(turned, {1, 3, 2, 4});
  }
  expect(squeeze(expand_dims(reshape(m, {-1}), AxisOptions{.axis = 1}), AxesOptions{.axis = 1})
             .shape() == Shape{4});
  expect(broadcast_to(sum(v), {2, 2}) - broadcast_arrays({sum(v), m})[1], {5, 4, 3, 2});
  expect(concat({m, m}, ConcatOptions{.axis = 1}), {1, 2, 1, 2, 3, 4, 3, 4});
  expect(stack(unstack(m), {.axis = 1}), {1, 3, 2, 4});
  expect(concat({flip(v), roll(v, {1}), diagonal(m, DiagonalOptions{.offset = 1})}),
         {2, 1, 3, 2, 3, 1, 2});
  expect(repeat(v, 2, RepeatOptions{.axis = 0}) - tile(v, {2}), {0, 2, -1, -2, 1, 0});
  expect(slice(v, {Slice{.start = 0, .stop = 3, .step = 2}}), {3, 2});
  expect(take(v, array({2}), TakeOptions{.axis = 0}), {2});
  expect(take_along_axis(v, argsort(v), TakeAlongAxisOptions{.axis = 0}), {1, 2, 3});
  expect(sort(v, SortOptions{.axis = 0, .descending = true}), {3, 2, 1});
  expect(searchsorted(v, v, SearchOptions{.side = "right", .sorter = argsort(v)}), {3, 1, 2});

  expect(sum(m, ReduceOptions{.axis = Axes{0, 1}, .keepdims = true}), {10});
  expect(!Axes().listed());
  expect(stack({prod(v), mean(v), max(v), min(v), all(v), any(v), count_nonzero(v), argmin(v),
                argmax(v, PositionOptions{.axis = 0}), var(v, VarianceOptions{.correction = 1}),
                tegula::std(v)}),
         {6, 2, 3, 1, 1, 1, 3, 1, 0, 1, std::sqrt(2.0 / 3)});
  const Tensor gaps = array({1.0, std::nan(""), 5.0});
  expect(
      stack({nansum(gaps), nanmean(gaps), nanmax(gaps), nanmin(gaps), nanvar(gaps), nanstd(gaps)}),
      {6, 3, 5, 1, 4, 2});
  expect(nan_to_num(gaps, NanToNumOptions{.nan = 7, .posinf = 8, .neginf = 9}), {1, 7, 5});
  expect(softmax(ones({2}), SoftmaxOptions{.axis = 0}) + exp(log_softmax(ones({2}))), {1, 1});
  expect(cumulative_sum(v, CumulativeOptions{.include_initial = true}), {0, 3, 4, 6});
  expect(diff(cumulative_prod(v), DiffOptions{.n = 1, .prepend = array(0), .append = array(0)}),
         {3, 0, 3, -6});
}

void use_linear_algebra() {
  const Tensor a = array({{4.0, 2.0}, {2.0, 10.0}});
  const Tensor b = array({6.0, 12.0});
  const Tensor d = diag(array({3.0, 2.0}));
  expect(matmul(a, b) + tensordot(a, b, 1) - tensordot(a, b, {1}, {0}), {48, 132});
  expect(vecdot(b, b, VecdotOptions{.axis = 0}) - trace(outer(b, b), TraceOptions{.offset = 1}),
         {108});
  expect(cholesky(a, CholeskyOptions{.upper = true}), {2, 1, 0, 3});
  const LuResult factors = lu(a);
  expect(matmul(factors.l, factors.u) - take(a, factors.perm, {.axis = 0}), {0, 0, 0, 0});
  expect(concat({solve(a, b), matmul(inv(a), b), lstsq(a, b, LstsqOptions{.rcond = 1e-9}),
                 matmul(pinv(a), b)}),
         std::vector(8, 1.0));
  expect(solve_triangular(a, b, TriangularOptions{.upper = false, .unit_diagonal = true}), {6, 0});
  const SlogdetResult logarithm = slogdet(a);
  expect(stack({det(a), logarithm.sign * exp(logarithm.logabsdet)}), {36, 36});
  expect(matrix_power(d, 2), {9, 0, 0, 4});
  expect(cross(array({1, 0, 0}), array({0, 1, 0}), CrossOptions{.axis = 0}), {0, 0, 1});
  expect(stack({vector_norm(b, VectorNormOptions{.ord = 1}),
                matrix_norm(d, MatrixNormOptions{.ord = "nuc"}),
                norm(d, NormOptions{.ord = NormOrder(2)}),
                matrix_rank(d, CutoffOptions{.rtol = 0.9})}),
         {18, 5, 3, 1});
  const QrResult turned = qr(a, QrOptions{.mode = "complete"});
  expect(matmul(turned.q, turned.r), {4, 2, 2, 10});
  const EighResult pairs = eigh(d, EighOptions{.uplo = "U"});
  expect(pairs.eigenvalues + eigvalsh(d), {4, 6});
  expect(abs(pairs.eigenvectors), {0, 1, 1, 0});
  const SvdResult parts = svd(a, SvdOptions{.full_matrices = false});
  expect(matmul(parts.u * parts.s, parts.vh), {4, 2, 2, 10});
  expect(svdvals(d) -
             svd_lowrank(d, 1, LowRankOptions{.seed = 1, .oversamples = 1, .iterations = 2}).s,
         {0, -1});
}

void use_gradients() {
  const Tensor x = track(array(3.0));
  expect(grad(x * stop_gradient(x), x) + grad(x * x, std::vector{x})[0], {9});
  const ValueAndGrad one = value_and_grad([](const Tensor& y) { return y * y; }, x);
  expect(stack({one.value, one.gradient, value_and_grad(x * 2, x).gradient}), {9, 6, 2});
  const ValueAndGrads several = value_and_grad(x * x, std::vector{x});
  expect(several.value + several.gradients[0], {15});
}

void use_network_ops() {
  const Tensor v = array({-1.0, 0.5, 2.0, 3.0});
  expect(crelu(v) + screlu(v) + sqrrelu(v) + dropout(v, 0, array({1})), {-1, 1.5, 8, 14});
  expect(pairwise_multiply(v) + select_bucket(v, array(1), 2), {0, 4.5});
  const Tensor rows = reshape(v, {2, 2});
  expect(sparse_affine(array({0, 1}), rows, ones({2})) - embedding(array(0), rows), {3, 4});
  expect(layer_norm(rows, {2}, ones({2}), {}, LayerNormOptions{.eps = 0}), {-1, 1, -1, 1});
  expect(rms_norm(array({2.0, -2.0}), {2}, {}, RmsNormOptions{.eps = 0}), {1, -1});
  expect(scaled_dot_product_attention(rows, rows, rows,
                                      AttentionOptions{.attn_mask = zeros({2, 2}),
                                                       .dropout_p = 0,
                                                       .is_causal = true,
                                                       .scale = 0,
                                                       .dropout_key = {}}),
         {-1, 0.5, 0.5, 1.75});

  const Tensor line = reshape(v, {1, 1, 4});
  const Tensor image = reshape(v, {1, 1, 2, 2});
  expect(conv1d(line, ones({1, 1, 2}), ones({1}),
                ConvolutionOptions{.stride = {2}, .padding = {0}, .dilation = {1}, .groups = 1}),
         {0.5, 6});
  expect(max_pool1d(line, {2}, MaxPoolOptions{.ceil_mode = true}) +
             avg_pool1d(line, {2}, AvgPoolOptions{.count_include_pad = false}),
         {0.25, 5.5});
  expect(conv2d(image, ones({1, 1, 2, 2})) + max_pool2d(image, {2}) + avg_pool2d(image, {2}),
         {8.625});
  const BatchNormResult trained = batch_norm_training(rows, zeros({2}), ones({2}), {}, {},
                                                      BatchNormOptions{.momentum = 1, .eps = 0});
  expect(trained.output, {-1, -1, 1, 1});
  expect(batch_norm(rows, trained.running_mean, trained.running_var / 2, {}, {}, {.eps = 0}),
         {-1, -1, 1, 1});

  const Tensor half = array({0.5});
  expect(stack({cross_entropy(zeros({1, 2}), array({1})), binary_cross_entropy(half, half),
                binary_cross_entropy_with_logits(zeros({1}), half)}),
         std::vector(3, std::log(2)));
  expect(mse_loss(half, -half * 3) + power_loss(half, -half * 3, 3), {12});
}
