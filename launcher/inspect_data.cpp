#include "launcher/inspect_data.hpp"

#include <fmt/format.h>

#include "base/sizes.hpp"
#include "exec/definition.hpp"
#include "io/binary_formats.hpp"
#include "io/csv.hpp"
#include "io/safetensors.hpp"

namespace tegula::launcher {
namespace {

bool is_zip(const io::File& file) { return file.size() >= 4 && file.read(0, 4) == "PK\3\4"; }

std::string format_of(const io::File& file, const io::Layout& layout) {
  if (layout.coding == io::Coding::csv) {
    const io::CsvDialect& csv = layout.csv;
    return fmt::format("CSV, with {} between cells and '{}' as the decimal mark",
                       csv.delimiter == ' '    ? "spaces"
                       : csv.delimiter == '\t' ? "tabs"
                                               : fmt::format("'{}'", csv.delimiter),
                       csv.decimal);
  }
  if (layout.coding == io::Coding::market_values) return "Matrix Market array";
  if (layout.coding == io::Coding::market_entries) {
    return fmt::format("Matrix Market coordinates, {} entries", layout.market.entries);
  }
  const bool is_npy =
      io::ByteStream(file, layout.extent).read(io::npy_magic.size()) == io::npy_magic;
  return is_npy ? "NumPy array" : "IDX array";
}

std::string array_text(const io::Contents& contents) {
  const DType dtype = contents.layout.dtype;
  return fmt::format("{}, {}", exec::type_text(dtype, contents.shape),
                     describe_size(element_count(contents.shape) * size_of(dtype)));
}

}  // namespace

std::vector<std::string> array_names(const io::File& file) {
  return is_zip(file) ? io::names_in_npz(file) : io::names_in_safetensors(file);
}

std::string describe_data(const std::string& path) {
  const io::File file = io::File::for_reading(path);
  const std::vector<std::string> names = array_names(file);
  if (!names.empty()) {
    std::string text =
        fmt::format("{}: {}\narrays:\n", path, is_zip(file) ? "NumPy archive" : "safetensors file");
    for (const std::string& name : names) {
      text +=
          fmt::format("  {}: {}\n", printable(name), array_text(io::inspect(file, {.name = name})));
    }
    return text;
  }
  const io::TextColumns table = io::find_text_columns(file);
  LoadOptions options{.allow_na = !table.is_text.empty()};
  std::vector<std::string> left_out;
  for (std::size_t i = 0; i < table.is_text.size(); ++i) {
    if (table.is_text[i]) {
      left_out.push_back(table.names.empty() ? std::to_string(i) : table.names[i]);
    } else {
      options.columns.emplace_back(static_cast<Index>(i));
    }
  }
  const io::Contents contents = io::inspect(file, options);
  const bool is_packed = contents.layout.extent.packing == io::Packing::gzip;
  std::string text = fmt::format("{}: {}{}\narray: {}\n", path, format_of(file, contents.layout),
                                 is_packed ? ", gzipped" : "", array_text(contents));
  if (!contents.names.empty()) {
    text +=
        fmt::format("columns: {}\n", printable(fmt::format("{}", fmt::join(contents.names, ", "))));
  }
  if (!left_out.empty()) {
    text += fmt::format("columns of text, which columns= must leave out: {}\n",
                        printable(fmt::format("{}", fmt::join(left_out, ", "))));
  }
  return text;
}

std::string printable(std::string text) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  std::replace_if(text.begin(), text.end(), is_control, '?');
  return text;
}

}  // namespace tegula::launcher
