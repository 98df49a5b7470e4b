#include "import/compositions/einsum.hpp"

#include <algorithm>
#include <map>
#include <string>

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"

namespace tegula::import {
namespace {

/// A label is a letter's code. The axes of `...` count back from -1.
using Labels = std::vector<Index>;

bool has(const Labels& labels, Index label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Those of `labels` that are among `others`, or else those that are not.
Labels filtered(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](Index label) { return has(others, label) != among; });
  return labels;
}

/// `...` stands for `unnamed` axes.
Labels parse_labels(std::string_view text, Index unnamed) {
  Labels labels;
  for (bool has_dots = false; !text.empty();) {
    const char letter = text.front();
    if (text.starts_with("...") && !std::exchange(has_dots, true)) {
      for (Index label = -unnamed; label < 0; ++label) labels.push_back(label);
      text.remove_prefix(3);
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
      text.remove_prefix(1);
    } else {
      refuse("einsum: the equation makes no sense from '{}' on", text);
    }
  }
  return labels;
}

struct Factor {
  Tensor tensor;
  Labels labels;

  Index axis_of(Index label) const {
    return std::find(labels.begin(), labels.end(), label) - labels.begin();
  }
  Shape lengths_of(const Labels& some) const {
    Shape lengths;
    for (const Index label : some) lengths.push_back(tensor.shape(axis_of(label)));
    return lengths;
  }
  Tensor arranged(const Labels& order) const {
    std::vector<Index> axes;
    for (const Index label : order) axes.push_back(axis_of(label));
    return permute_dims(tensor, axes);
  }
  Tensor matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    return reshape(arranged(joined(joined(batch, rows), columns)),
                   joined(lengths_of(batch),
                          {element_count(lengths_of(rows)), element_count(lengths_of(columns))}));
  }

  void take_diagonals() {
    for (Index axis = 0; axis < std::ssize(labels); ++axis) {
      const Index label = labels[axis];
      const Index first = axis_of(label);
      if (first == axis) continue;
      if (tensor.shape(first) != tensor.shape(axis)) {
        refuse("einsum: axes {} and {} of shape {} have no diagonal", first, axis,
               to_string(tensor.shape()));
      }
      tensor = moveaxis(diagonal(moveaxis(tensor, {first, axis}, {-2, -1})), {-1}, {first});
      labels.erase(labels.begin() + axis--);
    }
  }
  void sum_all_but(const Labels& kept) {
    std::vector<Index> axes;
    for (const Index label : filtered(labels, kept, false)) axes.push_back(axis_of(label));
    if (!axes.empty()) tensor = sum(tensor, {.axis = axes, .dtype = tensor.dtype()});
    labels = filtered(labels, kept, true);
  }
};

Factor product(Factor a, Factor b, const Labels& kept) {
  a.sum_all_but(joined(kept, b.labels));
  b.sum_all_but(joined(kept, a.labels));
  const Labels shared = filtered(a.labels, b.labels, true);
  const Labels batch = filtered(shared, kept, true);
  const Labels summed = filtered(shared, kept, false);
  const Labels rows = filtered(a.labels, shared, false);
  const Labels columns = filtered(b.labels, shared, false);
  Tensor left = a.matrices(batch, rows, summed);
  // If the summed axes are last, the product reads the transpose for nothing.
  Tensor right = !summed.empty() && b.labels.back() == summed.back()
                     ? matrix_transpose(b.matrices(batch, columns, summed))
                     : b.matrices(batch, summed, columns);
  Tensor result = summed.empty() ? std::move(left) * std::move(right)
                                 : matmul(std::move(left), std::move(right));
  const Labels leading = joined(batch, rows);
  return {reshape(std::move(result), joined(a.lengths_of(leading), b.lengths_of(columns))),
          joined(leading, columns)};
}

std::vector<Factor> parse_factors(std::string_view text, std::vector<Tensor> operands) {
  if (std::count(text.begin(), text.end(), ',') + 1 != std::ssize(operands)) {
    refuse("einsum: '{}' is not for {} operands", text, operands.size());
  }
  std::vector<Factor> factors;
  for (Tensor& operand : operands) {
    const std::string_view term = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), term.size() + 1));
    Labels labels = parse_labels(term, operand.ndim() - std::ssize(parse_labels(term, 0)));
    if (std::ssize(labels) != operand.ndim()) {
      refuse("einsum: '{}' does not fit shape {}", term, to_string(operand.shape()));
    }
    factors.push_back({std::move(operand), std::move(labels)});
  }
  return factors;
}

Labels result_labels(const std::vector<Factor>& factors, std::optional<std::string_view> text) {
  std::map<Index, Index> uses;
  for (const Factor& factor : factors) {
    for (const Index label : factor.labels) ++uses[label];
  }
  Labels labels;
  if (!text) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = parse_labels(*text, uses.empty() ? 0 : -uses.begin()->first);
  for (const Index label : labels) {
    if (uses.erase(label) == 0)
      refuse("einsum: '{}' repeats a letter, or has one that no operand has", *text);
  }
  return labels;
}

/// Drops the axes of length 1 that stretch to another operand's.
void drop_stretched_axes(std::vector<Factor>& factors) {
  std::map<Index, Index> lengths;
  for (const Factor& factor : factors) {
    for (const Index label : factor.labels) {
      const Index length = factor.tensor.shape(factor.axis_of(label));
      if (length != 1 && lengths.emplace(label, length).first->second != length) {
        refuse("einsum: an axis has the length {} in shape {}, and {} in another", length,
               to_string(factor.tensor.shape()), lengths[label]);
      }
    }
  }
  for (Factor& factor : factors) {
    Labels kept = factor.labels;
    std::erase_if(kept, [&](Index label) {
      return lengths.contains(label) && factor.tensor.shape(factor.axis_of(label)) == 1;
    });
    factor = {reshape(factor.tensor, factor.lengths_of(kept)), kept};
  }
}

}  // namespace

Tensor einsum(std::string_view equation, std::vector<Tensor> operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const std::size_t arrow = text.find("->");
  std::vector<Factor> factors = parse_factors(text.substr(0, arrow), std::move(operands));
  const Labels wanted = result_labels(factors, arrow == std::string_view::npos
                                                   ? std::nullopt
                                                   : std::optional(text.substr(arrow + 2)));
  for (Factor& factor : factors) factor.take_diagonals();
  drop_stretched_axes(factors);
  Factor result = std::move(factors.front());
  for (std::size_t next = 1; next < factors.size(); ++next) {
    Labels kept = wanted;
    for (std::size_t later = next + 1; later < factors.size(); ++later) {
      kept = joined(std::move(kept), factors[later].labels);
    }
    result = product(std::move(result), std::move(factors[next]), kept);
  }
  result.sum_all_but(wanted);
  return result.arranged(wanted);
}

}  // namespace tegula::import
