#include <tegula/executable.hpp>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "python/native/binding.hpp"

// Executables and their variables.

namespace tegula::python {

template <>
constexpr bool is_boxed<Executable> = true;
template <>
constexpr bool is_boxed<RunFuture> = true;
template <>
constexpr bool is_boxed<CompileOptions> = true;

namespace {

using Tensors = std::vector<Tensor>;
/// Each is a shape and a type's name.
using TypeList = std::vector<std::vector<Dynamic>>;

ExecutableOptions options_from(const Fields& fields) {
  ExecutableOptions options;
  for (const auto& [key, value] : fields) {
    const ArgumentName name{"options", key};
    const auto number = [&name, &given = value] {
      return static_cast<int>(std::clamp<Index>(from_dynamic<Index>(given, name), -1, INT32_MAX));
    };
    if (key == "optimization") {
      options.optimization = number();
    } else if (key == "verbosity") {
      options.verbosity = number();
    } else if (key == "cache_size") {
      options.cache_size = number();
    } else if (key == "synchronize_results") {
      options.synchronize_results = from_dynamic<bool>(value, name);
    } else if (key == "device") {
      options.device = from_dynamic<std::string>(value, name);
    } else {
      refuse("an executable has no option '{}'", key);
    }
  }
  return options;
}

CompileOptions compile_options_from(const Fields& options, Texts params,
                                    std::map<std::string, Shape> shapes, bool trainable) {
  return {options_from(options), std::move(params), std::move(shapes), trainable};
}

Fields fields_of(const ExecutableOptions& options) {
  return {{"optimization", Index{options.optimization.value()}},
          {"verbosity", Index{options.verbosity.value()}},
          {"cache_size", Index{options.cache_size.value()}},
          {"synchronize_results", options.synchronize_results.value()},
          {"device", options.device.value()}};
}

std::vector<TensorType> types_from(const TypeList& list) {
  std::vector<TensorType> types;
  types.reserve(list.size());
  for (const std::vector<Dynamic>& type : list) {
    types.push_back({from_dynamic<Shape>(type.at(0), {"inputs", "shape"}),
                     from_dynamic<DType>(type.at(1), {"inputs", "dtype"})});
  }
  return types;
}

/// Of ports or types: the shape and the type's name, after a port's name.
template <class Typed>
Dynamic describe_all(const std::vector<Typed>& all) {
  Sequence list;
  for (const Typed& one : all) {
    Sequence fields{{to_dynamic(one.shape), to_dynamic(one.dtype)}, true};
    if constexpr (requires { one.name; }) fields.items.insert(fields.items.begin(), one.name);
    list.items.emplace_back(std::move(fields));
  }
  return list;
}

void bind_compiling(Binder& binder) {
  binder.add("is_compiling()", [] { return exec::Compilation::current() != nullptr; });
  binder.add("compile_options(options, params, example_shapes, trainable)", compile_options_from);
  binder.add("compile(function, options)",
             [](const Callback& function, const CompileOptions& options) {
               return compile([&] { function.call(); }, options);
             });
  binder.add("compile_job(text, options)", compile_job);
  binder.add("load_executable(path, options)", load_executable);

  binder.add("make_variable(name, first)", [](std::string name, Tensor first) {
    return Variable(std::move(name), std::move(first));
  });
  binder.add("describe_variable(variable)", [](const Variable& slot) {
    return describe_all(std::vector<Port>{{slot.name(), slot.shape(), slot.dtype()}});
  });
  binder.add("variable_value(variable)", [](const Variable& slot) { return slot.value(); });
  binder.add("assign_variable(variable, x)",
             [](const Variable& slot, Tensor x) { slot.assign(std::move(x)); });
  binder.add("update_variable(variable, x)",
             [](const Variable& slot, Tensor x) { update(slot, std::move(x)); });
}

void bind_running(Binder& binder) {
  binder.add("describe_executable(executable)", [](const Executable& self) {
    return std::tuple(describe_all(self.feeds()), describe_all(self.targets()), self.updates(),
                      self.variables());
  });
  binder.add("set_options(executable, options)", [](Executable& self, const Fields& options) {
    self.set_options(options_from(options));
    return fields_of(self.options());
  });
  binder.add("specialize(executable, inputs, options)",
             [](const Executable& self, const TypeList& inputs, const Fields& options) {
               self.specialize(types_from(inputs), options_from(options));
             });
  binder.add("specialize_for(executable, inputs, options)",
             [](const Executable& self, const Tensors& inputs, const Fields& options) {
               return describe_all(self.specialize_for(inputs, options_from(options)));
             });
  binder.add("apply_with(executable, inputs, values)",
             [](const Executable& self, Tensors inputs, Tensors values) {
               return self.apply_with(std::move(inputs), std::move(values));
             });
  binder.add("specializations(executable)", [](const Executable& self) {
    Sequence all;
    for (const auto& types : self.specializations()) all.items.push_back(describe_all(types));
    return Dynamic(all);
  });
  binder.add("output_types(executable, inputs)",
             [](const Executable& self, const TypeList& inputs) {
               return describe_all(self.output_types(types_from(inputs)));
             });
  binder.add("run(executable, inputs, options)",
             [](const Executable& self, Tensors inputs, const Fields& options) {
               return self.run(std::move(inputs), {options_from(options)});
             });
  binder.add("run_async(executable, inputs, options)",
             [](const Executable& self, Tensors inputs, const Fields& options) {
               return self.run_async(std::move(inputs), {options_from(options)});
             });
  binder.add("is_ready(future)", [](const RunFuture& future) { return future.ready(); });
  binder.add("results_of(future)", [](const RunFuture& future) { return future.get(); });
  binder.add("apply(executable, inputs)",
             [](const Executable& self, Tensors inputs) { return self.apply(std::move(inputs)); });
  binder.add("dump(executable, path)",
             [](const Executable& self, const std::optional<std::string>& path) {
               if (!path) return Dynamic(self.dump());
               self.dump(*path);
               return Dynamic();
             });
  binder.add("save_package(executable, path, specializations)",
             [](const Executable& self, const std::string& path, bool specializations) {
               self.save(path, {specializations});
             });
}

}  // namespace

void bind_executables(nb::module_& module) {
  Binder binder(module, true);
  bind_compiling(binder);
  bind_running(binder);
}

}  // namespace tegula::python
