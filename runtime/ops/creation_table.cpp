#include <tegula/creation.hpp>

#include "ops/function_table.hpp"

namespace tegula {
namespace {

using Type = std::optional<DType>;

Scalar constant_in(const Dynamic& value, ArgumentName name) {
  refuse_tracked(value, name);
  return from_dynamic<Scalar>(value, name);
}

NestedNumbers nested(const Dynamic& value, ArgumentName name) {
  const auto* sequence = value.as<Sequence>();
  if (sequence == nullptr) return constant_in(value, name);
  NestedNumbers list(std::initializer_list<NestedNumbers>{});
  for (const Dynamic& item : sequence->items) list.items.push_back(nested(item, name));
  return list;
}

Tensor array_from(std::string_view function, Dynamic value, Type dtype) {
  if (auto* tensor = value.as<Tensor>()) return asarray(std::move(*tensor), {dtype});
  return array(nested(value, {function, "obj"}), {dtype});
}

void list_constants(FunctionList& list) {
  const auto by_shape = [](Tensor (*make)(const Shape&, CreationOptions)) {
    return [make](const Shape& shape, Type dtype) { return make(shape, {dtype}); };
  };
  const auto by_example = [](Tensor (*make)(Tensor, CreationOptions)) {
    return [make](Tensor x, Type dtype) { return make(std::move(x), {dtype}); };
  };
  list.add("zeros(shape, dtype=None)", "Zeros, float64 by default.", {"zeros([3, 5])", "zeros(0)"},
           by_shape(zeros));
  list.add("ones(shape, dtype=None)", "Ones, float64 by default.",
           {R"(ones([3, 5], dtype="int16"))"}, by_shape(ones));
  list.add("empty(shape, dtype=None)", "The same as `zeros`.", {"empty([3, 0])"}, by_shape(empty));
  list.add("full(shape, fill_value, dtype=None)", "One number in every element.",
           {"full([3, 5], 2.5)", "full([], 7)"},
           [](const Shape& shape, const Dynamic& value, Type dtype) {
             return full(shape, constant_in(value, {"full", "fill_value"}), {dtype});
           });
  list.add("zeros_like(x, dtype=None)", "Zeros in the shape and type of `x`.", {"zeros_like(k)"},
           by_example(zeros_like));
  list.add("ones_like(x, dtype=None)", "Ones in the shape and type of `x`.", {"ones_like(t)"},
           by_example(ones_like));
  list.add("empty_like(x, dtype=None)", "The same as `zeros_like`.", {"empty_like(zeros([0, 2]))"},
           by_example(empty_like));
  list.add(
      "full_like(x, fill_value, dtype=None)", "One number in the shape and type of `x`.",
      {"full_like(k, 3)"}, [](Tensor x, const Dynamic& value, Type dtype) {
        return full_like(std::move(x), constant_in(value, {"full_like", "fill_value"}), {dtype});
      });
  list.add("array(obj, dtype=None)", "A tensor from a number, nested lists or a tensor.",
           {"array([[1, 2.5, 3], [4, 5, 6]])", R"(array([1, 2, 3], dtype="uint8"))"},
           [](Dynamic value, Type dtype) { return array_from("array", std::move(value), dtype); });
  list.add(
      "asarray(obj, dtype=None)", "The same as `array`.", {R"(asarray(k, dtype="float32"))"},
      [](Dynamic value, Type dtype) { return array_from("asarray", std::move(value), dtype); });
}

void list_sequences(FunctionList& list) {
  list.add("uniform(shape, seed=None, low=0, high=1, dtype=None)",
           "Random numbers from `low` up to, and never equal to, `high`.",
           {"uniform([5, 7], seed=1)", R"(uniform([9], seed=2, low=-1, dtype="float32"))"},
           [](const Shape& shape, std::optional<Index> seed, double low, double high, Type dtype) {
             return uniform(shape, {seed, low, high, dtype});
           });
  list.add("normal(shape, seed=None, dtype=None)", "Random numbers of mean 0 and variance 1.",
           {"normal([3, 5, 7], seed=1)"},
           [](const Shape& shape, std::optional<Index> seed, Type dtype) {
             return normal(shape, {seed, dtype});
           });
  list.add("arange(start, stop=None, step=1, dtype=None)",
           "`start`, `start + step`, … short of `stop`; with one number, from 0 up to it.",
           {"arange(11)", "arange(9, -4, -3)", "arange(0.5, 3, 0.25)"},
           [](Scalar start, std::optional<Scalar> stop, Scalar step, Type dtype) {
             return stop ? arange(start, *stop, step, {dtype}) : arange(0, start, step, {dtype});
           });
  list.add("linspace(start, stop, num, dtype=None, endpoint=True)", "Evenly spaced numbers.",
           {"linspace(0, 1, 11)", "linspace(2, -1, 7, endpoint=False)"},
           [](double start, double stop, Index count, Type dtype, bool endpoint) {
             return linspace(start, stop, count, {dtype, endpoint});
           });
  list.add("meshgrid(*arrays, indexing=\"xy\")",
           "Each vector, stretched over the axes of all the others.",
           {"meshgrid(v, arange(3.0))[0]", R"(meshgrid(v, arange(3.0), indexing="ij")[1])"},
           [](std::vector<Tensor> vectors, std::string indexing) {
             return meshgrid(std::move(vectors), {std::move(indexing)});
           });
}

void list_bands(FunctionList& list) {
  const auto banded = [](Tensor (*make)(Tensor, BandOptions)) {
    return [make](Tensor x, Index k) { return make(std::move(x), {k}); };
  };
  list.add("eye(n_rows, n_cols=None, k=0, dtype=None)", "Ones on diagonal `k` and zeros elsewhere.",
           {"eye(5)", "eye(4, 7, k=2)"},
           [](Index rows, std::optional<Index> columns, Index k, Type dtype) {
             return eye(rows, {columns, k, dtype});
           });
  list.add("diag(v, k=0)", "The matrix with a vector on diagonal `k`, or a matrix's diagonal.",
           {"diag(v)", "diag(v, k=-2)", "diag(x, k=1)"}, banded(diag));
  list.add("tril(x, k=0)", "Zeros above diagonal `k` of the last two axes.",
           {"tril(x)", "tril(t, k=-1)"}, banded(tril));
  list.add("triu(x, k=0)", "Zeros below diagonal `k` of the last two axes.",
           {"triu(x)", "triu(t, k=2)"}, banded(triu));
}

const Family family{"Creation", [](FunctionList& list) {
                      list_constants(list);
                      list_sequences(list);
                      list_bands(list);
                    }};

}  // namespace
}  // namespace tegula
