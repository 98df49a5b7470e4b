#include "job/lexer.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "io/characters.hpp"

namespace tegula::job {
namespace {

constexpr auto keywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

/// Longest first.
constexpr auto symbols = std::to_array<std::string_view>(
    {"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
     "*=",  "/=",  "%=",  "@=",  "&=",  "|=", "^=", "+",  "-",  "*",  "/",  "%",  "@",  "&",  "|",
     "^",   "~",   "<",   ">",   "=",   "(",  ")",  "[",  "]",  ",",  ":",  ";",  "."});

std::uint32_t code_point(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character.front());
  if (character.size() > 1) code &= 0x7FU >> std::min<std::size_t>(character.size(), 4);
  for (const char byte : character.substr(1)) {
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
}

/// Latin, Greek and Cyrillic letters, digits and the underscore.
bool belongs_in_name(std::string_view character) {
  const std::uint32_t code = code_point(character);
  const auto within = [code](std::uint32_t low, std::uint32_t high) {
    return code >= low && code <= high;
  };
  if (character.size() == 1) {
    return within('a', 'z') || within('A', 'Z') || within('0', '9') || code == '_';
  }
  return (within(0xC0, 0x24F) && code != 0xD7 && code != 0xF7) || within(0x391, 0x3C9) ||
         within(0x400, 0x481);
}

class Lexer {
 public:
  Lexer(const Source& source, std::string_view text, bool in_field)
      : source_(source), rest_(text), in_field_(in_field) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      if (at_line_start_ && !in_field_) {
        read_indentation();
      } else {
        read_token();
      }
    }
    if (!brackets_.empty()) {
      source_.refuse_at(brackets_.back().position,
                        fmt::format("'{}' is never closed", brackets_.back().text));
    }
    if (!at_line_start_ && !in_field_) emit(TokenKind::newline, 0);
    for (; indents_.size() > 1; indents_.pop_back()) emit(TokenKind::dedent, 0);
    emit(TokenKind::end, 0);
    return std::move(tokens_);
  }

 private:
  Position here() const { return static_cast<Position>(rest_.data() - source_.text().data()); }
  char ahead(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }
  void skip(std::size_t length) { rest_.remove_prefix(std::min(length, rest_.size())); }
  [[noreturn]] void refuse_here(std::string_view cause) const { source_.refuse_at(here(), cause); }

  void emit(TokenKind kind, std::size_t length) {
    tokens_.push_back({kind, here(), rest_.substr(0, length)});
    skip(length);
  }

  void read_indentation() {
    const std::string_view indent = rest_.substr(0, rest_.find_first_not_of(" \t\f"));
    skip(indent.size());
    if (rest_.empty() || ahead(0) == '\n' || ahead(0) == '#') {
      skip(rest_.find('\n'));
      skip(1);
      return;
    }
    at_line_start_ = false;
    if (indent.size() > indents_.back().size() && indent.starts_with(indents_.back())) {
      indents_.push_back(indent);
      emit(TokenKind::indent, 0);
      return;
    }
    if (!indents_.back().starts_with(indent)) {
      refuse_here("this line mixes tabs and spaces differently from the one before");
    }
    for (; indents_.back().size() > indent.size(); indents_.pop_back()) emit(TokenKind::dedent, 0);
    if (indents_.back() != indent) refuse_here("the indentation matches no outer block");
  }

  void read_token() {
    const char first = ahead(0);
    if (first == '\n' && brackets_.empty() && !in_field_) {
      emit(TokenKind::newline, 1);
      at_line_start_ = true;
    } else if (first == ' ' || first == '\t' || first == '\f' || first == '\n') {
      skip(1);
    } else if (first == '#' && !in_field_) {
      skip(rest_.find('\n'));
    } else if (first == '\\') {
      if (ahead(1) != '\n') refuse_here("a backslash outside a string must end its line");
      skip(2);
    } else if (io::is_digit(first) || (first == '.' && io::is_digit(ahead(1)))) {
      read_number();
    } else if (first == '"' || first == '\'') {
      read_string(0);
    } else if (belongs_in_name(first_character(rest_))) {
      read_word();
    } else {
      read_symbol();
    }
  }

  /// Takes everything that clings to the digits, and leaves it to the parser to judge.
  void read_number() {
    const bool hexadecimal = rest_.starts_with("0x") || rest_.starts_with("0X");
    std::size_t length = 1;
    for (; length < rest_.size(); ++length) {
      const char c = rest_[length];
      const bool after_e = !hexadecimal && (rest_[length - 1] == 'e' || rest_[length - 1] == 'E');
      const bool signs_exponent = after_e && (c == '+' || c == '-');
      if (c != '.' && !signs_exponent && !belongs_in_name(rest_.substr(length, 1))) break;
    }
    emit(TokenKind::number, length);
  }

  void read_word() {
    std::size_t length = 0;
    while (length < rest_.size()) {
      const std::string_view character = first_character(rest_.substr(length));
      if (!belongs_in_name(character)) break;
      length += character.size();
    }
    const std::string_view word = rest_.substr(0, length);
    const bool is_prefix = length <= 2 && word.find_first_not_of("fFrRbB") == word.npos;
    if (is_prefix && (ahead(length) == '"' || ahead(length) == '\'')) {
      read_string(length);
    } else {
      const bool reserved = std::find(keywords.begin(), keywords.end(), word) != keywords.end();
      emit(reserved ? TokenKind::keyword : TokenKind::name, length);
    }
  }

  void read_string(std::size_t prefix) {
    const bool triple = ahead(prefix + 1) == ahead(prefix) && ahead(prefix + 2) == ahead(prefix);
    const std::string_view quotes = rest_.substr(prefix, triple ? 3 : 1);
    for (std::size_t i = prefix + quotes.size(); i < rest_.size(); ++i) {
      if (rest_.substr(i).starts_with(quotes)) return emit(TokenKind::string, i + quotes.size());
      if (rest_[i] == '\n' && !triple) break;
      if (rest_[i] == '\\') ++i;
    }
    refuse_here("this string is never closed");
  }

  void read_symbol() {
    const auto* symbol = std::find_if(symbols.begin(), symbols.end(),
                                      [this](auto known) { return rest_.starts_with(known); });
    if (symbol == symbols.end()) refuse_character();
    if (*symbol == ")" || *symbol == "]") {
      if (brackets_.empty()) refuse_here(fmt::format("'{}' closes nothing", *symbol));
      const std::string_view open = brackets_.back().text;
      if ((open == "(") != (*symbol == ")")) {
        refuse_here(fmt::format("'{}' does not close '{}'", *symbol, open));
      }
      brackets_.pop_back();
    }
    emit(TokenKind::symbol, symbol->size());
    if (*symbol == "(" || *symbol == "[") brackets_.push_back(tokens_.back());
  }

  [[noreturn]] void refuse_character() const {
    const std::string_view character = first_character(rest_);
    const std::uint32_t code = code_point(character);
    if (character == "{") refuse_here("a job has no dictionaries or sets");
    if (code > ' ' && code < 0x7F) refuse_here(fmt::format("unexpected '{}'", character));
    if (code >= 0x80 && character.size() == 1) refuse_here("this is not UTF-8; save it as that");
    refuse_here(
        fmt::format("unexpected character U+{:04X}; type quotes, signs and spaces in ASCII", code));
  }

  const Source& source_;
  std::string_view rest_;
  bool in_field_;
  bool at_line_start_ = true;
  std::vector<std::string_view> indents_{""};
  std::vector<Token> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) {
  return Lexer(source, source.text(), false).run();
}

std::vector<Token> tokenize_field(const Source& source, std::string_view part) {
  return Lexer(source, part, true).run();
}

}  // namespace tegula::job
