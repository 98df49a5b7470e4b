#include <tegula/files.hpp>

#include "ops/function_table.hpp"

namespace tegula {
namespace {

template <class T>
using Maybe = std::optional<T>;

Maybe<char> character(const Maybe<std::string>& text, std::string_view parameter) {
  if (!text) return std::nullopt;
  if (text->size() != 1) refuse_argument(*text, {"load", parameter}, "one character");
  return text->front();
}

/// pandas users write `header=0` for "the first line", which must not pass for False.
Maybe<bool> truth(const Dynamic& header) {
  if (header.as<None>() != nullptr) return std::nullopt;
  if (header.as<bool>() == nullptr) refuse_argument(header, {"load", "header"}, "True or False");
  return *header.as<bool>();
}

std::vector<Column> columns_from(const Maybe<std::vector<Dynamic>>& given) {
  constexpr ArgumentName name{"load", "columns"};
  std::vector<Column> columns;
  if (!given) return columns;
  if (given->empty()) refuse_argument(Sequence{}, name, "at least one name or number");
  for (const Dynamic& column : *given) {
    if (const auto* text = column.as<std::string>()) {
      columns.emplace_back(*text);
    } else {
      columns.emplace_back(from_dynamic<Index>(column, name));
    }
  }
  return columns;
}

void list_file_functions(FunctionList& list) {
  list.add(
      "load(path, name=None, dtype=None, columns=None, header=None, delimiter=None, decimal=None, "
      "skip=0, allow_na=False)",
      "The array in an .npy, .npz, safetensors, IDX, Matrix Market or CSV file. A pattern or a "
      "list of paths is joined on axis 0.",
      {},
      [](const std::vector<std::string>& paths, Maybe<std::string> name, Maybe<DType> dtype,
         const Maybe<std::vector<Dynamic>>& columns, const Dynamic& header,
         const Maybe<std::string>& delimiter, const Maybe<std::string>& decimal, Index skip,
         bool allow_na) {
        return load_all(paths, {std::move(name), dtype, columns_from(columns), truth(header),
                                character(delimiter, "delimiter"), character(decimal, "decimal"),
                                skip, allow_na});
      });
  list.add("save(path, x, name=None)",
           "Writes `x` as .npy, .safetensors, .mtx, .csv or .tsv, whole or not at all.", {},
           [](const std::string& path, Tensor x, Maybe<std::string> name) {
             save(path, std::move(x), {std::move(name)});
           });
}

const Family files_family{"Files", list_file_functions};

}  // namespace
}  // namespace tegula
