#include <nanobind/ndarray.h>

#include <tegula/print.hpp>

#include "base/fail.hpp"
#include "graph/graph.hpp"
#include "job/checker.hpp"
#include "job/expression_parser.hpp"
#include "job/parser.hpp"
#include "job/values.hpp"
#include "python/native/binding.hpp"
#include "python/native/rounds.hpp"

// The function table, text, and arrays of other libraries.

namespace tegula::python {

template <>
constexpr bool is_boxed<detail::Printout> = true;

namespace {

using Bytes = std::vector<std::byte>;

nb::object call(const char* name, const nb::tuple& given, nb::handle named) {
  const Turn turn;
  require_session();
  const Function& function = job::table_function(name);
  // A window fills over some dozens of calls at the least.
  constexpr std::size_t calls_between_drops = 16;
  static std::size_t calls = 0;
  if (++calls % calls_between_drops == 0 || function.name == "save") drop_dead_variables();
  const CallInRound in_round(Graph::current());
  std::vector<Dynamic> positional;
  positional.reserve(given.size());
  for (const nb::handle argument : given) {
    const std::size_t position = std::min(positional.size(), function.parameters.size() - 1);
    const std::string_view parameter =
        function.parameters.empty() ? std::string_view() : function.parameters[position].name;
    positional.push_back(dynamic_from(argument, parameter));
  }
  Keywords keywords;
  if (!named.is_none()) {
    for (const nb::handle key : nb::tuple(named)) {
      const auto keyword = from_python<std::string>(key, {name, "keyword"});
      keywords.emplace_back(keyword, dynamic_from(nb::object(named[key]), keyword));
    }
  }
  Dynamic result;
  without_gil([&] { result = function.call(std::move(positional), std::move(keywords)); });
  return object_from(std::move(result));
}

nb::object describe_functions() {
  Sequence all;
  for (const Function& function : all_functions()) {
    all.items.emplace_back(Sequence{{function.name, function.family, function.signature,
                                     function.summary, to_dynamic(function.examples)},
                                    true});
  }
  return object_from(std::move(all));
}

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_floating(dtype) ? Code::Float : is_signed_integer(dtype) ? Code::Int : Code::UInt;
  if (dtype == DType::boolean) code = Code::Bool;
  if (dtype == DType::bfloat16) code = Code::Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

/// A copy of the elements, as an object with `__dlpack__`.
nb::ndarray<nb::array_api, nb::device::cpu> export_array(const Handle& x) {
  const Turn turn;
  auto bytes = std::make_unique<Bytes>();
  without_gil([&] { *bytes = x.tensor.to_bytes(); });
  bytes->reserve(1);  // An empty array has an address too.
  std::byte* const data = bytes->data();
  const nb::capsule owner(bytes.release(),
                          [](void* held) noexcept { delete static_cast<Bytes*>(held); });
  const std::vector<std::size_t> shape(x.tensor.shape().begin(), x.tensor.shape().end());
  return {data, shape.size(), shape.data(), owner, nullptr, dlpack_type(x.tensor.dtype())};
}

/// `as_bfloat16` takes 16-bit integers for the bits of that type, which NumPy lacks.
nb::object import_array(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& array,
                        bool as_bfloat16) {
  const Turn turn;
  require_session();
  auto dtype = as_bfloat16 ? DType::bfloat16 : DType::boolean;
  while (!as_bfloat16 && dlpack_type(dtype) != array.dtype()) {
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
    if (dtype == DType::object) throw nb::type_error("tensors have no such element type");
  }
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const std::span bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
  Tensor result;
  without_gil([&] { result = from_bytes(bytes, shape, dtype); });
  return object_from(std::move(result));
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("call", call, nb::arg(), nb::arg(), nb::arg().none() = nb::none());
  module.def("functions", describe_functions);
  module.def("export_array", export_array);
  module.def("import_array", import_array);

  Binder binder(module, false);
  binder.add("item(x)", [](const Tensor& x) -> Dynamic {
    const Scalar number = x.item();
    if (number.dtype() == DType::uint64) return std::to_string(number.as<std::uint64_t>());
    if (number.dtype() == DType::boolean) return number.as<bool>();
    return is_floating(x.dtype()) ? Dynamic(number.as<double>()) : Dynamic(number.as<Index>());
  });
  // In two steps, so that Python can let go of the tensors, of which only corners may be needed.
  binder.add("printout(pieces)", [](std::vector<Dynamic> pieces) {
    detail::Printout printout;
    for (Dynamic& piece : pieces) {
      if (auto* tensor = piece.as<Tensor>()) {
        printout.add(std::move(*tensor));
      } else {
        printout.add(from_dynamic<std::string>(std::move(piece), {"print", "values"}));
      }
    }
    return printout;
  });
  binder.add("take_text(printout)",
             [](detail::Printout& printout) { return printout.take_text(); });
  binder.add("check_job(text, file, params)",
             [](const std::string& text, const std::string& file, const job::Params& params) {
               job::Program program = job::parse(text, file);
               job::check(program, params);
             });
  binder.add("param_value(name, text, default)",
             [](const std::string& name, const std::string& text, Dynamic like) {
               const job::Expression fallback = job::constant_at(0, std::move(like));
               return job::param_value(name, text, &fallback, 0).constant;
             });
}

}  // namespace tegula::python
