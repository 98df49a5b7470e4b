#include "python/native/binding.hpp"

#include "base/fail.hpp"
#include "session/session_access.hpp"

namespace tegula::python {
namespace {

nb::handle before_waits;

std::vector<std::string> names_in(std::string_view signature) {
  constexpr std::string_view separators = "(), ";
  std::vector<std::string> names;
  for (std::size_t start = 0; start != signature.npos;) {
    const std::size_t end = signature.find_first_of(separators, start);
    names.emplace_back(signature.substr(start, end - start));
    start = signature.find_first_not_of(separators, end);
  }
  return names;
}

void release_reference(const nb::handle* reference) {
  if (nb::is_alive()) {
    const nb::gil_scoped_acquire gil;
    reference->dec_ref();
  }
  delete reference;
}

}  // namespace

Callback::Callback(nb::handle function)
    : weak_reference_(new nb::handle(nb::weakref(function).release()), release_reference) {}

nb::object Callback::function() const {
  nb::object alive = (*weak_reference_)();
  if (alive.is_none()) refuse("a Python function is needed after its owner has been deleted");
  return alive;
}

void require_session() {
  if (!SessionAccess::is_running()) package_function("tegula._lifetime", "start_default")();
}

void drop_dead_variables() {
  if (before_waits.is_valid()) before_waits();
}

void Binder::add_erased(std::string_view signature, std::size_t parameter_count, Erased body) {
  const Names names = names_in(signature);
  ensure(names.size() == parameter_count + 1, "a signature names each parameter");
  module_.def(names[0].c_str(), [names, erased = std::move(body),
                                 needs_session = needs_session_](const nb::args& given) {
    if (given.size() + 1 != names.size()) throw nb::type_error("wrong number of arguments");
    const Turn turn;
    if (needs_session) require_session();
    drop_dead_variables();
    return erased(names, given);
  });
}

}  // namespace tegula::python

NB_MODULE(_core, module) {
  using namespace tegula::python;
  // Tensors that outlive Python are no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = TEGULA_VERSION;
  module.def("before_waits", [](nb::object function) { before_waits = function.release(); });
  bind_values(module);
  bind_sessions(module);
  bind_tensors(module);
  bind_executables(module);
  bind_checkpoints(module);
  bind_models(module);
  bind_training(module);
}
