#include "input/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <functional>

namespace pauli {

namespace {

using namespace std::string_view_literals;

/// The byte-order mark, the no-break space, its narrow form and the zero-width space.
constexpr std::array unicode_blanks{"\xef\xbb\xbf"sv, "\xc2\xa0"sv, "\xe2\x80\xaf"sv,
                                    "\xe2\x80\x8b"sv};
constexpr std::string_view unicode_minus = "\xe2\x88\x92";

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool starts_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}

bool is_ascii(char letter) {
  return static_cast<unsigned char>(letter) < 0x80;
}

/// The end of the run of characters from `start` on that satisfy `belongs`.
template <class Predicate>
std::size_t run_end(std::string_view text, std::size_t start, Predicate belongs) {
  while (start < text.size() && belongs(text[start]))
    ++start;
  return start;
}

std::size_t number_length(std::string_view text) {
  auto is_one_of = [&](std::size_t index, std::string_view letters) {
    return index < text.size() && letters.find(text[index]) != std::string_view::npos;
  };
  std::size_t end = run_end(text, 0, is_digit);
  if (is_one_of(end, "."))
    end = run_end(text, end + 1, is_digit);
  if (!is_one_of(end, "eE"))
    return end;
  std::size_t digits = end + (is_one_of(end + 1, "+-") ? 2 : 1);
  std::size_t exponent_end = run_end(text, digits, is_digit);
  return exponent_end > digits ? exponent_end : end;
}

std::size_t line_length(std::string_view text) {
  return run_end(text, 0, [](char letter) { return letter != '\n' && letter != '\r'; });
}

/// The bytes of the letter beyond ASCII with which `text` starts, or 0. This takes the scripts
/// whole, and leaves out the blocks of signs and punctuation.
std::size_t wide_letter_length(std::string_view text) {
  for (std::string_view letter : {"\xc2\xb5"sv, "\xe2\x84\x87"sv}) // Micro, and Euler's number.
    if (text.starts_with(letter))
      return letter.size();
  auto lead = static_cast<unsigned char>(text.front());
  std::size_t length = lead < 0xe0 ? 2 : 3;
  bool is_letter = lead >= 0xc3 && lead <= 0xed && lead != 0xe2 && text.size() >= length;
  return is_letter && std::ranges::none_of(text.substr(0, length), is_ascii) ? length : 0;
}

std::size_t blank_length(std::string_view text) {
  char first = text.front();
  if (first == ' ' || (first >= '\t' && first <= '\r'))
    return 1;
  if (first == '#' || text.starts_with("//"))
    return line_length(text);
  if (!is_ascii(first))
    for (std::string_view blank : unicode_blanks)
      if (text.starts_with(blank))
        return blank.size();
  return 0;
}

} // namespace

lexer::lexer(std::string_view text, std::string_view source, text_origin origin,
             text_dialect dialect)
    : rest_{text}, source_{source_name(source)}, origin_{origin}, dialect_{dialect} {
  next_ = scan();
}

lexer lexer::within(const token& start, std::string_view text) const {
  lexer part = *this;
  part.rest_ = text;
  part.line_ = start.line;
  part.previous_ = start;
  part.next_ = part.scan();
  return part;
}

token lexer::peek_second() const {
  lexer ahead = *this;
  ahead.take();
  return ahead.peek();
}

token lexer::take() {
  if (--tokens_left_ < 0)
    fail(next_, limit_cause_);
  previous_ = next_;
  next_ = scan();
  return previous_;
}

void lexer::expect(std::string_view text) {
  if (!accept(text))
    fail_expected(shown(text));
}

token lexer::expect_name(std::string_view what) {
  if (next_.kind != token_kind::name)
    fail_expected(what);
  return take();
}

double lexer::expect_number(std::string_view what) {
  if (next_.kind != token_kind::number)
    fail_expected(what);
  std::string_view text = take().text;
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{})
    fail(previous_, fmt::format("the number {} is out of range", shown(text)));
  return value;
}

std::int64_t lexer::expect_whole_number(std::string_view what) {
  if (next_.kind != token_kind::number || !std::ranges::all_of(next_.text, is_digit))
    fail_expected(what);
  std::string_view text = take().text;
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{})
    fail(previous_, fmt::format("the number {} is out of range", shown(text)));
  return value;
}

void lexer::limit_tokens(std::int64_t tokens, std::string_view cause) {
  tokens_left_ = tokens;
  limit_cause_ = cause;
}

void lexer::fail(const token& place, std::string_view cause) const {
  throw input_error{source_, origin_ == text_origin::file ? place.line : 0, cause};
}

// Whatever is missing belongs after the previous token, which may be on an earlier line.
void lexer::fail_expected(std::string_view what) const {
  std::string found = next_.kind == token_kind::end ? "the end" : shown(next_.text);
  bool continues = previous_.line > 0 && previous_.text != ";" && previous_.text != "}";
  if (continues)
    fail(previous_,
         fmt::format("expected {} after {}, found {}", what, shown(previous_.text), found));
  fail(next_, fmt::format("expected {}, found {}", what, found));
}

void lexer::skip(std::size_t length) {
  for (; length > 0; --length, rest_.remove_prefix(1))
    if (rest_.front() == '\n' || (rest_.front() == '\r' && !rest_.starts_with("\r\n")))
      line_ += line_ < INT_MAX ? 1 : 0;
}

void lexer::skip_blanks() {
  while (rest_.starts_with(' '))
    rest_.remove_prefix(1);
  while (!rest_.empty() && !starts_name(rest_.front()) && !starts_directive()) {
    std::size_t length = blank_length(rest_);
    if (rest_.starts_with("/*")) {
      std::size_t close = rest_.find("*/", 2);
      if (close == std::string_view::npos)
        fail({.text = {}, .line = line_}, "this comment is never closed");
      length = close + 2;
    }
    if (length == 0)
      return;
    skip(length);
  }
}

bool lexer::starts_directive() const {
  if (!is_qasm3())
    return false;
  if (!rest_.starts_with('@') && !rest_.starts_with("pragma "))
    return rest_.starts_with("#pragma");
  return previous_.line == 0 || previous_.kind == token_kind::directive || previous_.text == ";" ||
         previous_.text == "{" || previous_.text == "}";
}

std::size_t lexer::name_length() const {
  if (is_digit(rest_.front()))
    return 0;
  for (std::size_t end = 0;;) {
    end = run_end(rest_, end, [](char next) { return starts_name(next) || is_digit(next); });
    std::size_t wide = is_qasm3() && end < rest_.size() ? wide_letter_length(rest_.substr(end)) : 0;
    if (wide == 0)
      return end;
    end += wide;
  }
}

token lexer::scan() {
  skip_blanks();
  auto cut = [&](token_kind kind, std::size_t length) {
    token result{kind, rest_.substr(0, length), line_};
    rest_.remove_prefix(length);
    return result;
  };
  if (rest_.empty())
    return cut(token_kind::end, 0);
  char first = rest_.front();
  if (starts_directive())
    return cut(token_kind::directive, line_length(rest_));
  if (std::size_t length = name_length(); length > 0)
    return cut(token_kind::name, length);
  if (is_digit(first) || (first == '.' && rest_.size() > 1 && is_digit(rest_[1])))
    return cut(token_kind::number, number_length(rest_));
  if (first == '"' || first == '\'') {
    std::size_t close = run_end(rest_, 1, [&](char next) { return next != first && next != '\n'; });
    if (close < rest_.size() && rest_[close] == first)
      return cut(token_kind::string, close + 1);
  }
  if (rest_.starts_with(unicode_minus))
    return {token_kind::symbol, "-", cut(token_kind::symbol, unicode_minus.size()).line};
  if (rest_.starts_with("->") || rest_.starts_with("**"))
    return cut(token_kind::symbol, 2);
  if (!is_ascii(first))
    fail(cut(token_kind::symbol, 0),
         fmt::format("{} is not ASCII, which only comments may go beyond",
                     shown(rest_.substr(0, run_end(rest_, 1, std::not_fn(is_ascii))))));
  return cut(token_kind::symbol, 1);
}

} // namespace pauli
