#include "exec/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "job/writer.hpp"

namespace tegula::exec {
namespace {

using Wholes = std::vector<Index>;
using Text = std::optional<std::string>;

/// Past this, no sum or product below can overflow.
constexpr double largest = 0x1p48;
constexpr Index largest_divisor = 4096;

std::optional<Quantity> combined(const Quantity& a, char op, const Quantity& b) {
  Quantity both{fmt::format("({} {} {})", a.text, op, b.text), {}, a.sources};
  both.sources.insert(both.sources.end(), b.sources.begin(), b.sources.end());
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    const auto left = static_cast<double>(a.values[i]);
    const auto right = static_cast<double>(b.values[i]);
    const double value = op == '*' ? left * right : op == '+' ? left + right : left - right;
    if (std::abs(value) > largest) return std::nullopt;
    both.values.push_back(static_cast<Index>(value));
  }
  return both;
}

/// The lengths, and then products, sums and differences of them: the simplest first.
std::vector<Quantity> terms_of(const std::vector<Quantity>& lengths) {
  constexpr std::size_t most_combined = 12;
  std::vector<Quantity> terms;
  const auto add = [&terms](std::optional<Quantity> term) {
    if (term) terms.push_back(std::move(*term));
  };
  for (const Quantity& length : lengths) {
    const Index longest = *std::max_element(length.values.begin(), length.values.end());
    if (static_cast<double>(longest) <= largest) add(length);
  }
  const std::size_t count = std::min(terms.size(), most_combined);
  for (const char op : {'*', '+', '-'}) {
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = op == '*' ? a : a + 1; b < count; ++b) {
        add(combined(terms[a], op, terms[b]));
      }
    }
  }
  return terms;
}

template <class Value, class Rule>
bool follows(const std::vector<Value>& values, const Quantity& term, const Rule& rule) {
  return std::equal(values.begin(), values.end(), term.values.begin(),
                    [&rule](Value value, Index t) { return value == rule(t); });
}

std::string plus(const std::string& text, Index offset) {
  if (offset == 0) return text;
  return fmt::format("{} {} {}", text, offset > 0 ? '+' : '-', std::abs(offset));
}

Text as_line(const Wholes& values, const Quantity& term) {
  const Wholes& t = term.values;
  const auto other = std::find_if(t.begin(), t.end(), [&t](Index x) { return x != t[0]; });
  if (other == t.end()) return std::nullopt;
  const Index slope = (values[other - t.begin()] - values[0]) / (*other - t[0]);
  const auto scaled = [slope](Index x) {
    return static_cast<double>(slope) * static_cast<double>(x);
  };
  if (std::any_of(t.begin(), t.end(), [&](Index x) { return std::abs(scaled(x)) > 4 * largest; })) {
    return std::nullopt;
  }
  const Index offset = values[0] - slope * t[0];
  if (!follows(values, term, [&](Index x) { return slope * x + offset; })) return std::nullopt;
  return plus(slope == 1 ? term.text : fmt::format("{} * {}", slope, term.text), offset);
}

/// `(term + offset) // divisor`. The probes must leave no doubt about the offset, or else allow one
/// that rounds down or up.
Text as_quotient(const Wholes& values, const Quantity& term) {
  for (Index divisor = 2; divisor <= largest_divisor; ++divisor) {
    Index least = INT64_MIN;
    Index most = INT64_MAX;
    for (std::size_t i = 0; i < values.size() && least <= most; ++i) {
      least = std::max(least, values[i] * divisor - term.values[i]);
      most = std::min(most, values[i] * divisor - term.values[i] + divisor - 1);
    }
    for (const Index offset : {Index{0}, divisor - 1, least == most ? least : Index{0}}) {
      if (offset < least || offset > most) continue;
      if (offset == 0) return fmt::format("{} // {}", term.text, divisor);
      return fmt::format("({}) // {}", plus(term.text, offset), divisor);
    }
  }
  return std::nullopt;
}

/// What is left over by a multiple, what is missing to one, and those multiples.
Text as_remainder(const Wholes& values, const Quantity& term) {
  const std::string& t = term.text;
  for (Index m = 2; m <= largest_divisor; ++m) {
    const auto over = [m](Index x) { return (x % m + m) % m; };
    if (follows(values, term, over)) return fmt::format("{} % {}", t, m);
    if (follows(values, term, [&](Index x) { return over(-x); })) {
      return fmt::format("-{} % {}", t, m);
    }
    if (follows(values, term, [&](Index x) { return x - over(x); })) {
      return fmt::format("{0} // {1} * {1}", t, m);
    }
    if (follows(values, term, [&](Index x) { return x + over(-x); })) {
      return fmt::format("{0} + -{0} % {1}", t, m);
    }
  }
  return std::nullopt;
}

Text as_bounded(const Wholes& values, const Quantity& term) {
  const Index least = *std::min_element(values.begin(), values.end());
  const Index most = *std::max_element(values.begin(), values.end());
  if (follows(values, term, [most](Index x) { return std::min(x, most); })) {
    return fmt::format("min({}, {})", term.text, most);
  }
  if (follows(values, term, [least](Index x) { return std::max(x, least); })) {
    return fmt::format("max({}, {})", term.text, least);
  }
  return std::nullopt;
}

Text as_percentage(const Wholes& values, const Quantity& term) {
  for (int percent = 1; percent < 100; ++percent) {
    const double share = percent / 100.0;
    const auto part = [share](Index x) {
      return static_cast<Index>(share * static_cast<double>(x));
    };
    if (follows(values, term, part)) return fmt::format("int({} * {})", share, term.text);
  }
  return std::nullopt;
}

/// A way to make a real number from a constant `c` and a term `t`.
struct Scaling {
  const char* text;
  double (*apply)(double c, double t);
  double (*constant)(double value, double t);
};

constexpr std::array<Scaling, 8> scalings{{
    {"{c} * {t}", [](double c, double t) { return c * t; },
     [](double v, double t) { return v / t; }},
    {"{c} / {t}", [](double c, double t) { return c / t; },
     [](double v, double t) { return v * t; }},
    {"{t} / {c}", [](double c, double t) { return t / c; },
     [](double v, double t) { return t / v; }},
    {"{t} + {c}", [](double c, double t) { return t + c; },
     [](double v, double t) { return v - t; }},
    {"{c} / ({t} - 1)", [](double c, double t) { return c / (t - 1); },
     [](double v, double t) { return v * (t - 1); }},
    {"{c} * {t} ** 0.5", [](double c, double t) { return c * std::pow(t, 0.5); },
     [](double v, double t) { return v / std::sqrt(t); }},
    {"{c} / {t} ** 0.5", [](double c, double t) { return c / std::pow(t, 0.5); },
     [](double v, double t) { return v * std::sqrt(t); }},
    {"{c} * {t} ** -0.5", [](double c, double t) { return c * std::pow(t, -0.5); },
     [](double v, double t) { return v * std::sqrt(t); }},
}};

double single(double value) { return static_cast<float>(value); }

/// What the program may have written, given an estimate that is off by a rounding or two.
std::array<double, 5> constants_near(double estimate) {
  const double round = std::strtod(fmt::format("{:.6g}", estimate).c_str(), nullptr);
  return {round, single(round), estimate, std::nextafter(estimate, HUGE_VAL),
          std::nextafter(estimate, -HUGE_VAL)};
}

}  // namespace

std::optional<Formula> whole_formula(const Wholes& values, const std::vector<Quantity>& lengths) {
  const auto is_huge = [](Index value) { return std::abs(static_cast<double>(value)) > largest; };
  if (std::any_of(values.begin(), values.end(), is_huge)) return std::nullopt;
  const std::vector<Quantity> terms = terms_of(lengths);
  for (const auto form : {as_line, as_quotient, as_remainder, as_bounded, as_percentage}) {
    for (const Quantity& term : terms) {
      if (Text text = form(values, term)) return Formula{std::move(*text), term.sources};
    }
  }
  return std::nullopt;
}

std::optional<Formula> real_formula(const std::vector<double>& values,
                                    const std::vector<Quantity>& lengths, bool is_single) {
  std::vector<double> used = values;
  if (is_single) std::transform(used.begin(), used.end(), used.begin(), single);
  for (const Quantity& term : terms_of(lengths)) {
    for (const Scaling& scaling : scalings) {
      const double estimate = scaling.constant(values[0], static_cast<double>(term.values[0]));
      for (const double c : constants_near(estimate)) {
        const auto rule = [&](Index t) {
          const double value = scaling.apply(c, static_cast<double>(t));
          return is_single ? single(value) : value;
        };
        if (!follows(used, term, rule)) continue;
        return Formula{fmt::format(fmt::runtime(scaling.text), fmt::arg("c", job::write_literal(c)),
                                   fmt::arg("t", term.text)),
                       term.sources};
      }
    }
  }
  return std::nullopt;
}

}  // namespace tegula::exec
