#include "import/onnx/tensors.hpp"

#include <bit>
#include <charconv>
#include <cstring>

#include "base/fail.hpp"
#include "import/elements.hpp"
#include "import/file_beside.hpp"
#include "import/onnx/types.hpp"
#include "io/quoting.hpp"

namespace tegula::import::onnx {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Narrow types are stored in the low bytes of wider numbers.
template <class Number>
std::string narrowed(google::protobuf::RepeatedField<Number>& field, DType dtype) {
  const auto size = static_cast<std::size_t>(size_of(dtype));
  std::string bytes(static_cast<std::size_t>(field.size()) * size, '\0');
  char* next = bytes.data();
  for (const Number number : field) {
    std::memcpy(next, &number, std::min(size, sizeof number));
    next += size;
  }
  google::protobuf::RepeatedField<Number>().Swap(&field);
  return bytes;
}

std::string take_elements(schema::TensorProto& tensor, DType dtype) {
  if (tensor.has_raw_data()) return std::move(*tensor.mutable_raw_data());
  switch (dtype) {
    case DType::float32:
      return narrowed(*tensor.mutable_float_data(), dtype);
    case DType::float64:
      return narrowed(*tensor.mutable_double_data(), dtype);
    case DType::int64:
      return narrowed(*tensor.mutable_int64_data(), dtype);
    case DType::uint32:
    case DType::uint64:
      return narrowed(*tensor.mutable_uint64_data(), dtype);
    default:
      return narrowed(*tensor.mutable_int32_data(), dtype);
  }
}

Index count_in(const schema::StringStringEntryProto& entry) {
  const std::string_view text = entry.value();
  Index count = -1;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 0) {
    refuse("its {} is {}, which is no count of bytes", entry.key(), io::quoted(text));
  }
  return count;
}

/// Where each value of a sparse tensor lies in row-major order.
std::vector<Index> flat_positions(const Constant& indices, Index count, const Shape& shape) {
  const bool is_flat = indices.shape == Shape{count};
  if (!is_flat && indices.shape != Shape{count, std::ssize(shape)}) {
    refuse("its indices have the shape {}, for {} values", to_string(indices.shape), count);
  }
  const Shape lengths = is_flat ? Shape{element_count(shape)} : shape;
  const std::vector<Index> coordinates = indices.integers();
  std::vector<Index> positions(static_cast<std::size_t>(count));
  auto next = coordinates.begin();
  for (Index& position : positions) {
    for (const Index length : lengths) {
      if (*next < 0 || *next >= length) refuse("the index {} is out of range", *next);
      position = position * length + *next++;
    }
  }
  return positions;
}

}  // namespace

Constant TensorReader::read(schema::TensorProto& tensor) {
  if (const auto found = read_.find(&tensor); found != read_.end()) return found->second;
  try {
    return read_.emplace(&tensor, decode(tensor)).first->second;
  } catch (const Error& error) {
    refuse("{}: {}", tensor.name().empty() ? "a tensor" : "the tensor " + io::quoted(tensor.name()),
           error.what());
  }
}

Constant TensorReader::decode(schema::TensorProto& tensor) {
  const std::optional<DType> dtype = find_dtype(tensor.data_type());
  if (!dtype || tensor.has_segment()) {
    model_.unsupported.insert(dtype ? "a tensor in segments"
                                    : "the type " + type_name(tensor.data_type()));
    return constant_of(DType::uint8, {0}, {});
  }
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.data_location() == schema::TensorProto::EXTERNAL) {
    return read_external(tensor, *dtype, std::move(shape));
  }
  return constant_of(*dtype, std::move(shape), take_elements(tensor, *dtype));
}

Constant TensorReader::read_external(const schema::TensorProto& tensor, DType dtype, Shape shape) {
  std::string location;
  Index offset = 0;
  std::optional<Index> length;
  for (const schema::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = count_in(entry);
    if (entry.key() == "length") length = count_in(entry);
  }
  if (!files_.contains(location)) files_.emplace(location, file_beside(path_, location));
  Constant constant = constant_in_file(dtype, std::move(shape), files_.at(location), offset);
  if (length && length != constant.byte_count()) {
    refuse("{} of shape {} takes {} bytes, but its length in {} is given as {}", name_of(dtype),
           to_string(constant.shape), constant.byte_count(), io::quoted(location), *length);
  }
  return constant;
}

void TensorReader::define(const std::string& value, Constant constant) {
  if (value.empty()) return;
  if (!model_.constants.emplace(value, std::move(constant)).second) {
    refuse("the value {} is defined twice", io::quoted(value));
  }
}

void TensorReader::define(const std::string& value, schema::SparseTensorProto& sparse,
                          std::vector<Node>& nodes) {
  Constant values = read(*sparse.mutable_values());
  if (!find_dtype(sparse.values().data_type())) return define(value, std::move(values));
  const Shape shape(sparse.dims().begin(), sparse.dims().end());
  const Index count = values.size();
  std::vector<Index> positions;
  try {
    require_sane(shape);
    if (count > 0) positions = flat_positions(read(*sparse.mutable_indices()), count, shape);
  } catch (const Error& error) {
    refuse("the sparse tensor {}: {}", io::quoted(value), error.what());
  }
  values.shape = {count};
  const auto add = [&](const char* op, std::vector<std::string> inputs, std::string output) {
    constexpr int opset = 13;
    return &nodes.emplace_back(Node{{}, op, opset, std::move(inputs), {std::move(output)}});
  };
  const auto whole_numbers = [&](const std::vector<Index>& numbers) {
    return model_.add_constant(value, constant_of(numbers, {std::ssize(numbers)}));
  };
  const std::string zero(static_cast<std::size_t>(size_of(values.dtype)), '\0');
  const std::string blank = model_.fresh_name(value);
  const std::string flat = model_.fresh_name(value);
  add("Expand",
      {model_.add_constant(value, constant_of(values.dtype, {}, zero)),
       whole_numbers({element_count(shape)})},
      blank);
  add("ScatterElements", {blank, whole_numbers(positions), model_.add_constant(value, values)},
      flat);
  Node& reshape = *add("reshape", {flat}, value);
  reshape.is_call = true;
  reshape.attributes.emplace("shape", shape);
}

}  // namespace tegula::import::onnx
