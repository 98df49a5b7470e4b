#include "exec/array_writer.hpp"

#include <algorithm>

#include <tegula/indexing.hpp>

#include "base/sizes.hpp"
#include "graph/graph.hpp"
#include "io/binary_formats.hpp"
#include "ops/host_data.hpp"

namespace tegula::exec {
namespace {

constexpr Index largest_piece = 16 * mebibyte;
constexpr std::size_t most_pieces = 32;

Index bytes_of(const Tensor& x) { return step_of(x).bytes(); }

}  // namespace

ArrayWriter::ArrayWriter(const std::string& path, std::string_view name, Index length)
    : file_(io::File::for_writing(path, name)), length_(length) {}

void ArrayWriter::append(Tensor x) {
  const Index bytes = bytes_of(x);
  if (bytes > largest_piece) {
    std::vector<Slice> part;
    while (x.shape()[part.size()] == 1) part.emplace_back();
    const Index length = x.shape()[part.size()];
    const Index step = std::max<Index>(1, largest_piece / (bytes / length));
    part.emplace_back();
    for (Index start = 0; start < length; start += step) {
      part.back() = {start, start + step};
      append(slice(x, part));
    }
    return;
  }
  while (under_way_.size() >= most_pieces || bytes_under_way_ + bytes > 2 * largest_piece) {
    write_oldest();
  }
  const auto room = std::make_shared<std::vector<std::byte>>(static_cast<std::size_t>(bytes));
  Tensor delivery = deliver(std::move(x), {room, room->data()});
  under_way_.push_back({room, Graph::current().demand(TensorAccess::take(std::move(delivery)))});
  bytes_under_way_ += bytes;
}

void ArrayWriter::write_oldest() {
  const Piece piece = std::move(under_way_.front());
  under_way_.pop_front();
  const Index bytes = std::ssize(*piece.bytes);
  bytes_under_way_ -= bytes;
  detail::wait_for(*piece.arrived);
  file_.write(length_, piece.bytes->data(), bytes);
  length_ += bytes;
}

void ArrayWriter::finish() {
  while (!under_way_.empty()) write_oldest();
  file_.sync();
  file_.close();
}

void write_safetensors(const std::string& path, std::string_view name,
                       const NamedTensors& tensors) {
  std::vector<io::NamedArray> arrays;
  arrays.reserve(tensors.size());
  for (const auto& [key, x] : tensors) arrays.push_back({key, x.dtype(), x.shape()});
  // The widest types come first, so that a reader who maps the file finds every array aligned.
  std::stable_sort(arrays.begin(), arrays.end(), [](const auto& a, const auto& b) {
    return size_of(a.dtype) > size_of(b.dtype);
  });
  const std::string header = io::safetensors_header(arrays);
  io::File::for_writing(path, name).write(0, header.data(), std::ssize(header));
  ArrayWriter writer(path, name, std::ssize(header));
  for (const io::NamedArray& array : arrays) writer.append(tensors.at(array.name));
  writer.finish();
}

}  // namespace tegula::exec
