#include "python/native/values.hpp"

#include "base/fail.hpp"
#include "graph/node.hpp"
#include "job/values.hpp"
#include "python/native/turn.hpp"

namespace tegula::python {
namespace {

constexpr int deepest_nesting = 200;

/// Takes a new reference, or throws Python's error.
nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

nb::handle tensor_class() {
  static nb::handle type;
  if (!type.is_valid()) type = package_function("tegula._tensor", "Tensor").release();
  return type;
}

// A path need not be UTF-8.
constexpr const char* odd_bytes = "surrogateescape";

std::string text_from(nb::handle text) {
  const auto bytes =
      nb::borrow<nb::bytes>(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", odd_bytes)));
  return {bytes.c_str(), bytes.size()};
}

Dynamic whole_from(nb::handle number) {
  int overflow = 0;
  const Index whole = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return whole;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return std::to_string(large);  // As a recorded call has it.
  PyErr_SetString(PyExc_OverflowError, "a whole number must fit 64 bits; use a float");
  throw nb::python_error();
}

std::optional<Index> bound_from(nb::handle slice, const char* name) {
  Dynamic bound = dynamic_from(nb::getattr(slice, name), name);
  if (bound.as<None>() != nullptr) return std::nullopt;
  return job::index_from(std::move(bound), "slice");
}

Dynamic dynamic_at(nb::handle object, std::string_view parameter, int depth) {
  PyObject* const raw = object.ptr();
  if (PyObject_TypeCheck(raw, reinterpret_cast<PyTypeObject*>(tensor_class().ptr())) != 0) {
    return nb::inst_ready(object) ? nb::inst_ptr<Handle>(object)->tensor : Tensor();
  }
  if (object.is_none()) return None{};
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return whole_from(object);
  // NumPy's float64 is a float too, but keeps its type beside a tensor.
  if (PyFloat_CheckExact(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyUnicode_Check(raw)) return text_from(object);
  if (raw == Py_Ellipsis) return Ellipsis{};
  if (PySlice_Check(raw)) {
    return SliceLiteral{bound_from(object, "start"), bound_from(object, "stop"),
                        bound_from(object, "step")};
  }
  if (depth > deepest_nesting) refuse("lists may nest {} levels deep at most", deepest_nesting);
  if (!PyList_Check(raw) && !PyTuple_Check(raw)) {
    const nb::object adapted = package_function("tegula._arrays", "adapt")(
        object, object_from(std::string(parameter)), depth > 0);
    return dynamic_at(adapted, parameter, depth + 1);
  }
  Sequence sequence{{}, PyTuple_Check(raw) != 0};
  for (const nb::handle item : nb::tuple(object)) {
    sequence.items.push_back(dynamic_at(item, parameter, depth + 1));
  }
  return sequence;
}

template <class T, class... Arguments>
nb::object make_instance(nb::handle type, Arguments&&... arguments) {
  nb::object instance = nb::inst_alloc(type);
  new (nb::inst_ptr<T>(instance)) T(std::forward<Arguments>(arguments)...);
  nb::inst_mark_ready(instance);
  return instance;
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object exception = package_function("tegula._errors", "from_native")(
        static_cast<int>(error.kind()), object_from(std::string(error.what())));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace

Handle::Handle(Tensor value) : tensor(std::move(value)), step(TensorAccess::node(tensor)->step) {}

Handle::~Handle() {
  if (is_turn_free()) return;
  using Parts = std::pair<Tensor, std::shared_ptr<const Step>>;
  destroy_later(std::make_shared<Parts>(std::move(tensor), std::move(step)));
}

Box::~Box() {
  if (!is_turn_free()) destroy_later(std::move(value));
}

nb::object box(std::shared_ptr<void> value, const std::type_info& type) {
  return make_instance<Box>(nb::type<Box>(), std::move(value), type);
}

void* unbox(nb::handle object, const std::type_info& type) {
  const bool is_box = nb::isinstance<Box>(object) && nb::inst_ready(object);
  if (!is_box || *nb::inst_ptr<Box>(object)->type != type) {
    throw nb::type_error("an argument is of the wrong class");
  }
  return nb::inst_ptr<Box>(object)->value.get();
}

Dynamic dynamic_from(nb::handle object, std::string_view parameter) {
  return dynamic_at(object, parameter, 0);
}

nb::object object_from(Dynamic value) {
  if (auto* tensor = value.as<Tensor>(); tensor != nullptr && tensor->has_value()) {
    return make_instance<Handle>(tensor_class(), std::move(*tensor));
  }
  if (const auto* truth = value.as<bool>()) return nb::bool_(*truth);
  if (const auto* whole = value.as<Index>()) return checked(PyLong_FromLongLong(*whole));
  if (const auto* real = value.as<double>()) return checked(PyFloat_FromDouble(*real));
  if (const auto* text = value.as<std::string>()) {
    return checked(PyUnicode_DecodeUTF8(text->data(), std::ssize(*text), odd_bytes));
  }
  auto* sequence = value.as<Sequence>();
  if (sequence == nullptr) return nb::none();
  nb::list items;
  for (Dynamic& item : sequence->items) items.append(object_from(std::move(item)));
  return checked(sequence->is_tuple ? PyList_AsTuple(items.ptr()) : items.release().ptr());
}

nb::object package_function(const char* module, const char* name) {
  return nb::getattr(nb::module_::import_(module), name);
}

void bind_values(nb::module_& module) {
  nb::register_exception_translator(raise_in_python);
  const nb::class_<Box> box_class(module, "Box");
  nb::class_<Handle>(module, "Handle")
      .def("_shape", [](const Handle& x) { return object_from(to_dynamic(x.step->grid.shape())); })
      .def("_tile", [](const Handle& x) { return object_from(to_dynamic(x.step->grid.tile())); })
      .def("_dtype", [](const Handle& x) { return object_from(to_dynamic(x.step->dtype)); })
      .def("_device",
           [](const Handle& x) { return object_from(std::string(name_of(x.step->device))); });
}

}  // namespace tegula::python
