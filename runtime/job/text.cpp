#include "job/text.hpp"

#include "base/fail.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

std::string in_quotes(std::string_view text) {
  constexpr std::string_view escaped = "\\\n\r\t";
  constexpr std::string_view letters = "\\nrt";
  const char quote = text.find('\'') != text.npos && text.find('"') == text.npos ? '"' : '\'';
  std::string out(1, quote);
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == quote) {
      out += {'\\', c};
    } else if (escaped.find(c) != escaped.npos) {
      out += {'\\', letters[escaped.find(c)]};
    } else if (byte < ' ' || byte == 0x7F) {
      out += fmt::format("\\x{:02x}", byte);
    } else {
      out += c;
    }
  }
  return out + quote;
}

void append_sequence(detail::Printout& printout, Sequence& sequence) {
  printout.add(sequence.is_tuple ? "(" : "[");
  for (Dynamic& item : sequence.items) {
    if (&item != sequence.items.data()) printout.add(", ");
    append_text(printout, std::move(item), Quoting::quoted);
  }
  printout.add(!sequence.is_tuple ? "]" : sequence.items.size() == 1 ? ",)" : ")");
}

}  // namespace

void append_text(detail::Printout& printout, Dynamic value, Quoting quoting) {
  if (auto* tensor = value.as<Tensor>()) {
    printout.add(std::move(*tensor));
  } else if (auto* sequence = value.as<Sequence>()) {
    append_sequence(printout, *sequence);
  } else if (const auto* text = value.as<std::string>()) {
    printout.add(quoting == Quoting::quoted ? in_quotes(*text) : *text);
  } else if (const auto* whole = value.as<Index>()) {
    printout.add(*whole);
  } else if (const auto* real = value.as<double>()) {
    printout.add(*real);
  } else {
    printout.add(value.as<Ellipsis>() != nullptr ? "Ellipsis" : describe(value));
  }
}

std::string text_of(Dynamic value, Quoting quoting) {
  detail::Printout printout;
  append_text(printout, std::move(value), quoting);
  return printout.take_text();
}

}  // namespace tegula::job
