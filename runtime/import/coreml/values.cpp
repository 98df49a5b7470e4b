#include "import/coreml/values.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "import/coreml/types.hpp"
#include "io/file.hpp"
#include "ops/files/ledger.hpp"

namespace tegula::import::coreml {
namespace {

constexpr Index byte_bits = 8;
constexpr int string_code = 2;

struct ElementType {
  int code;
  /// The weight file numbers the types in another way. 0 if it does not hold this one.
  std::uint32_t blob_code;
  DType dtype;
  Index bits;
};

constexpr std::array<ElementType, 19> element_types{{
    {1, 0, DType::boolean, 8},   {10, 1, DType::float16, 16},  {11, 2, DType::float32, 32},
    {12, 0, DType::float64, 64}, {13, 5, DType::bfloat16, 16}, {21, 4, DType::int8, 8},
    {22, 6, DType::int16, 16},   {23, 14, DType::int32, 32},   {24, 0, DType::int64, 64},
    {25, 8, DType::int8, 4},     {31, 3, DType::uint8, 8},     {32, 7, DType::uint16, 16},
    {33, 15, DType::uint32, 32}, {34, 0, DType::uint64, 64},   {35, 11, DType::uint8, 4},
    {36, 10, DType::uint8, 2},   {37, 9, DType::uint8, 1},     {38, 13, DType::uint8, 6},
    {39, 12, DType::uint8, 3},
}};

const ElementType* element_type_in(const schema::Type& type) {
  const auto* found = std::ranges::find(element_types, type.tensor().element(), &ElementType::code);
  return found == element_types.end() ? nullptr : found;
}

Index bytes_for(const Shape& shape, Index bits) {
  const Index count = element_count(shape);
  return bits < byte_bits ? ceil_div(count * bits, byte_bits) : count * (bits / byte_bits);
}

Shape fixed_shape_in(const schema::TensorType& type) {
  const auto dimensions = dimensions_in(type);
  if (!dimensions) refuse("a constant has no rank");
  Shape shape;
  for (const Dimension& dimension : *dimensions) {
    if (dimension.length < 0) refuse("a constant has a free dimension");
    shape.push_back(dimension.length);
  }
  return shape;
}

/// `Stored` is the type of the constant's elements.
template <class Stored, class Items>
Constant listed(const Items& items, const Shape& shape) {
  return constant_of(std::vector<Stored>(items.begin(), items.end()), shape);
}

Constant widened(Constant value) {
  if (!value.held || computed_as(value.dtype) == value.dtype) return value;
  return is_floating(value.dtype) ? listed<float>(value.reals(), value.shape)
                                  : listed<std::int32_t>(value.integers(), value.shape);
}

Constant immediate(const schema::Elements& elements, const ElementType& type, const Shape& shape) {
  if (type.dtype == DType::boolean) {
    const auto& items = elements.bools().items();
    return constant_of(type.dtype, shape, std::string(items.begin(), items.end()));
  }
  if (type.bits < byte_bits)
    return unpacked(elements.raw().content(), type.bits, type.dtype, shape);
  if (!elements.has_raw()) {
    const DType dtype = computed_as(type.dtype);
    if (dtype == DType::float32) return listed<float>(elements.floats().items(), shape);
    if (dtype == DType::float64) return listed<double>(elements.doubles().items(), shape);
    if (dtype == DType::int32) return listed<std::int32_t>(elements.ints().items(), shape);
    if (dtype == DType::int64) return listed<Index>(elements.longs().items(), shape);
  }
  return widened(constant_of(type.dtype, shape, elements.raw().content()));
}

/// The start of a weight file.
struct BlobFileHeader {
  std::uint32_t count;
  std::uint32_t version;
};

/// The start of the record to which a value's offset leads.
struct BlobRecord {
  std::uint32_t sentinel;
  std::uint32_t type;
  Index bytes;
  Index offset;
};

void require_inside(const io::File& file, Index offset, Index bytes) {
  if (offset < 0 || offset > file.size() || bytes > file.size() - offset) {
    refuse("{} bytes at offset {} lie past the end of {}, which has {}; it may be truncated", bytes,
           static_cast<std::uint64_t>(offset), file.name(), file.size());
  }
}

template <class Record>
Record record_at(const io::File& file, Index offset) {
  Record record{};
  require_inside(file, offset, sizeof record);
  file.read(offset, &record, sizeof record);
  return record;
}

Constant in_blob(const std::string& path, Index offset, const ElementType& type,
                 const Shape& shape) {
  constexpr std::uint32_t known_version = 2;
  constexpr std::uint32_t sentinel = 0xDEADBEEF;
  const io::File file = FileLedger::open_to_load(path);
  if (record_at<BlobFileHeader>(file, 0).version != known_version) {
    refuse("{} is not a Core ML weight file of version {}", path, known_version);
  }
  const auto record = record_at<BlobRecord>(file, offset);
  if (record.sentinel != sentinel) refuse("no weight starts at offset {} of {}", offset, path);
  if (type.blob_code == 0 || record.type != type.blob_code) {
    refuse("the weight at offset {} of {} has another type than the model says", offset, path);
  }
  const Index bytes = bytes_for(shape, type.bits);
  if (record.bytes != bytes) {
    refuse("the shape {} needs {} bytes, but the weight at offset {} of {} has {}",
           to_string(shape), bytes, offset, path, record.bytes);
  }
  require_inside(file, record.offset, bytes);
  if (type.bits < byte_bits)
    return unpacked(file.read(record.offset, bytes), type.bits, type.dtype, shape);
  return widened(constant_in_file(type.dtype, shape, path, record.offset));
}

}  // namespace

std::optional<DType> dtype_in(const schema::Type& type) {
  const ElementType* found = element_type_in(type);
  return found == nullptr ? std::nullopt : std::optional(found->dtype);
}

std::string unsupported_type_name(const schema::Type& type) {
  if (!type.has_tensor()) return type.has_state() ? "state" : "list or dictionary";
  const int code = type.tensor().element();
  return code == string_code ? "string" : fmt::format("number {}", code);
}

std::optional<std::vector<Dimension>> dimensions_in(const schema::TensorType& type) {
  if (type.rank() < 0) return std::nullopt;
  if (type.rank() != type.dimensions_size()) {
    refuse("a type of rank {} has {} dimensions", type.rank(), type.dimensions_size());
  }
  std::vector<Dimension> dimensions;
  for (const auto& dimension : type.dimensions()) {
    const Index length = dimension.fixed().length();
    if (length < 0) refuse("the length {} is too large", static_cast<std::uint64_t>(length));
    dimensions.push_back({dimension.has_fixed() ? length : -1});
  }
  return dimensions;
}

const std::string* text_in(const schema::Value& value) {
  const auto& texts = value.immediate().elements().texts().items();
  return texts.size() == 1 ? &texts[0] : nullptr;
}

Constant constant_in(const schema::Value& value, const Package& package) {
  const ElementType* type = element_type_in(value.type());
  if (type == nullptr) refuse("it has the type {}", unsupported_type_name(value.type()));
  const Shape shape = fixed_shape_in(value.type().tensor());
  if (!value.has_blob()) return immediate(value.immediate().elements(), *type, shape);
  return in_blob(package.weight_file(value.blob().file()), value.blob().offset(), *type, shape);
}

Constant unpacked(std::string_view packed, Index bits, DType dtype, const Shape& shape) {
  if (std::ssize(packed) != bytes_for(shape, bits)) {
    refuse("{} bytes do not hold the shape {} at {} bits an element", packed.size(),
           to_string(shape), bits);
  }
  const unsigned mask = (1U << bits) - 1;
  const unsigned sign = dtype == DType::int8 ? 1U << (bits - 1) : 0;
  std::string elements(static_cast<std::size_t>(element_count(shape)), '\0');
  std::size_t next = 0;
  unsigned pending = 0;
  Index pending_bits = 0;
  for (char& element : elements) {
    if (pending_bits < bits) {
      pending |= unsigned{static_cast<unsigned char>(packed[next++])} << pending_bits;
      pending_bits += byte_bits;
    }
    element = static_cast<char>(((pending & mask) ^ sign) - sign);
    pending >>= bits;
    pending_bits -= bits;
  }
  return constant_of(dtype, shape, std::move(elements));
}

}  // namespace tegula::import::coreml
