#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "ops/arguments.hpp"
#include "python/native/turn.hpp"
#include "python/native/values.hpp"

// Makes C++ lambdas functions of `tegula._core`. Unlike nanobind's own conversions, these happen
// within the call's turn, and their errors are those of jobs.

namespace tegula::python {

/// Python's dictionaries by name.
using Fields = std::map<std::string, Dynamic>;
using Texts = std::map<std::string, std::string>;

/// Specialise it for a type that Python holds in a `Box`.
template <class T>
constexpr bool is_boxed = false;

class Callback;

/// A boxed object by reference, and anything else by value. A map comes from a `dict`.
template <class T>
decltype(auto) from_python(nb::handle object, ArgumentName name) {
  if constexpr (is_boxed<T>) {
    return *static_cast<T*>(unbox(object, typeid(T)));
  } else if constexpr (std::is_same_v<T, Callback>) {
    return T(object);
  } else if constexpr (requires { typename T::mapped_type; }) {
    T map;
    for (const nb::handle key : nb::tuple(object)) {
      const nb::object item = object[key];
      map.emplace(from_python<typename T::key_type>(key, name),
                  from_python<typename T::mapped_type>(item, name));
    }
    return map;
  } else if constexpr (requires { requires is_boxed<typename T::value_type>; }) {
    T list;
    for (const nb::handle item : nb::tuple(object)) {
      list.push_back(from_python<typename T::value_type>(item, name));
    }
    return list;
  } else {
    return from_dynamic<T>(dynamic_from(object, name.parameter), name);
  }
}

template <class T>
nb::object to_python(T value) {
  if constexpr (is_boxed<T>) {
    return box(std::make_shared<T>(std::move(value)), typeid(T));
  } else if constexpr (std::is_convertible_v<T, Dynamic>) {
    return object_from(std::move(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(std::move(*value)) : object_from(None{});
  } else if constexpr (requires { typename T::mapped_type; }) {
    nb::dict map;
    for (auto& [key, item] : value) map[object_from(key)] = to_python(std::move(item));
    return map;
  } else if constexpr (requires { value.begin(); }) {
    nb::list list;
    for (auto& item : value) list.append(to_python(std::move(item)));
    return list;
  } else {
    nb::list fields;
    std::apply([&](auto&... field) { (fields.append(to_python(std::move(field))), ...); }, value);
    return nb::tuple(fields);
  }
}

/// A Python function that C++ calls within a turn. Whoever passes it keeps it alive, since Python
/// could not collect a cycle that went through C++.
class Callback {
 public:
  explicit Callback(nb::handle function);

  template <class Result = Dynamic, class... Arguments>
  Result call(Arguments... arguments) const {
    Result result{};
    with_gil([&] {
      const nb::object returned = function()(to_python(std::move(arguments))...);
      result = from_python<Result>(returned, {"a function of the program's", "result"});
    });
    return result;
  }

 private:
  nb::object function() const;

  std::shared_ptr<nb::handle> weak_reference_;
};

/// Within a turn: starts the default session if none is running.
void require_session();

/// Within a turn, before work may be handed on: lets a script that is a job drop what it will not
/// read again, which would otherwise have to exist whole.
void drop_dead_variables();

/// Adds functions to the module. `signature` names the parameters: "step(trainer, batch)".
class Binder {
 public:
  Binder(nb::module_& module, bool needs_session)
      : module_(module), needs_session_(needs_session) {}

  /// `body` runs in a turn, and without the GIL.
  template <class Body>
  void add(std::string_view signature, Body body) {
    add_typed(signature, std::function(std::move(body)));
  }

 private:
  /// The function's, and then its parameters'.
  using Names = std::vector<std::string>;
  using Erased = std::function<nb::object(const Names&, const nb::args&)>;

  void add_erased(std::string_view signature, std::size_t parameter_count, Erased body);

  template <class Result, class... Parameters>
  void add_typed(std::string_view signature, std::function<Result(Parameters...)> body) {
    add_erased(signature, sizeof...(Parameters),
               [typed = std::move(body)](const Names& names, const nb::args& given) {
                 return invoke(typed, names, given, std::index_sequence_for<Parameters...>{});
               });
  }

  template <class Result, class... Parameters, std::size_t... Position>
  static nb::object invoke(const std::function<Result(Parameters...)>& body,
                           [[maybe_unused]] const Names& names,
                           [[maybe_unused]] const nb::args& given,
                           std::index_sequence<Position...> /*positions*/) {
    std::tuple<decltype(from_python<std::decay_t<Parameters>>({}, {}))...> arguments{
        from_python<std::decay_t<Parameters>>(PyTuple_GetItem(given.ptr(), Position),
                                              {names[0], names[Position + 1]})...};
    if constexpr (std::is_void_v<Result>) {
      without_gil([&] { std::apply(body, std::move(arguments)); });
      return nb::none();
    } else {
      std::optional<Result> result;
      without_gil([&] { result.emplace(std::apply(body, std::move(arguments))); });
      return to_python(std::move(*result));
    }
  }

  nb::module_& module_;
  bool needs_session_;
};

void bind_sessions(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_executables(nb::module_& module);
void bind_checkpoints(nb::module_& module);
void bind_models(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace tegula::python

namespace tegula {
class Variable;
namespace nn {
class AnyModel;
class Graph;
class Parameter;
}  // namespace nn

// The boxed types that several files share.
template <>
inline constexpr bool python::is_boxed<Variable> = true;
template <>
inline constexpr bool python::is_boxed<nn::AnyModel> = true;
template <>
inline constexpr bool python::is_boxed<nn::Graph> = true;
template <>
inline constexpr bool python::is_boxed<nn::Parameter> = true;
}  // namespace tegula
