#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

struct CreationOptions {
  std::optional<DType> dtype{};
};

/// `value` in every element. Its type is the default. A value that the type cannot hold is refused.
Tensor full(const Shape& shape, Scalar value, CreationOptions options = {});
/// These are float64 by default.
Tensor zeros(const Shape& shape, CreationOptions options = {});
Tensor ones(const Shape& shape, CreationOptions options = {});
/// Holds zeros: a value never changes, so there is nothing to gain from leaving it unset.
Tensor empty(const Shape& shape, CreationOptions options = {});

/// These take the shape and the cuts of `x`, and by default its type.
Tensor full_like(Tensor x, Scalar value, CreationOptions options = {});
Tensor zeros_like(Tensor x, CreationOptions options = {});
Tensor ones_like(Tensor x, CreationOptions options = {});
Tensor empty_like(Tensor x, CreationOptions options = {});

struct UniformOptions {
  std::optional<std::uint64_t> seed{};  ///< By default the next of the session's counter.
  double low{0};
  double high{1};
  std::optional<DType> dtype{};  ///< A floating type.
};

/// Random numbers from `low` up to, and never equal to, `high`. An element depends on the seed and
/// its row-major position, not on the tiling.
Tensor uniform(const Shape& shape, const UniformOptions& options = {});

struct NormalOptions {
  std::optional<std::uint64_t> seed{};
  std::optional<DType> dtype{};
};

/// Random numbers of mean 0 and variance 1, seeded as `uniform`'s are.
Tensor normal(const Shape& shape, const NormalOptions& options = {});

/// `start`, `start + step`, … short of `stop`. By default int64 if all three are whole numbers.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1, CreationOptions options = {});
/// From 0, in steps of 1.
Tensor arange(Scalar stop, CreationOptions options = {});

struct LinspaceOptions {
  std::optional<DType> dtype{};  ///< A floating type.
  bool endpoint{true};           ///< Whether the last element is `stop`.
};

/// `count` evenly spaced numbers.
Tensor linspace(double start, double stop, Index count, LinspaceOptions options = {});

struct EyeOptions {
  std::optional<Index> columns{};  ///< By default as many as rows.
  Index k{0};                      ///< Which diagonal: positive ones lie above the main one.
  std::optional<DType> dtype{};
};

/// Ones on a diagonal and zeros elsewhere.
Tensor eye(Index rows, const EyeOptions& options = {});

struct BandOptions {
  Index k{0};  ///< Which diagonal: positive ones lie above the main one.
};

/// The square matrix with a vector on its diagonal, or the diagonal of a matrix.
Tensor diag(Tensor x, BandOptions options = {});
/// Zeros above the diagonal of the last two axes.
Tensor tril(Tensor x, BandOptions options = {});
/// Zeros below the diagonal of the last two axes.
Tensor triu(Tensor x, BandOptions options = {});

struct MeshgridOptions {
  std::string indexing{"xy"};  ///< "ij" gives vector i axis i; "xy" swaps the first two.
};

/// Each vector, stretched over the axes of all the others.
std::vector<Tensor> meshgrid(std::vector<Tensor> vectors, const MeshgridOptions& options = {});

/// A number, or a list of these: `{{1, 2}, {3, 4}}`.
struct NestedNumbers {
  template <class T>
  requires std::is_convertible_v<T, Scalar> NestedNumbers(T value) : number(value) {}
  NestedNumbers(std::initializer_list<NestedNumbers> list) : items(list) {}

  std::optional<Scalar> number;
  std::vector<NestedNumbers> items;
};

/// The tensor that is written out. By default bool, int64 or float64, as its numbers need.
Tensor array(const NestedNumbers& numbers, CreationOptions options = {});
/// `x`, in another type if one is given.
Tensor asarray(Tensor x, CreationOptions options = {});

}  // namespace tegula
