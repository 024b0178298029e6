#pragma once

#include "input/input_error.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace pauli {

/// A directive is a whole line of OpenQASM 3: a pragma or an annotation.
enum class token_kind : std::uint8_t { name, number, string, symbol, directive, end };

struct token {
  token_kind kind = token_kind::end;
  /// A string keeps its quotes.
  std::string_view text;
  int line = 0;
};

/// Whether errors give a line number.
enum class text_origin : std::uint8_t { file, option };

/// OpenQASM 3 has directives, and letters beyond ASCII in its names.
enum class text_dialect : std::uint8_t { plain, qasm3 };

/// Splits OpenQASM, an observable or an option's value into tokens, with one token of lookahead.
/// Comments run from `//` or `#` to the end of the line, or from `/*` to `*/`.
/// Every failure is an `input_error`.
class lexer {
public:
  /// Keeps views of `text` and of `source`, its name in errors.
  lexer(std::string_view text, std::string_view source, text_origin origin,
        text_dialect dialect = text_dialect::plain);

  /// A lexer for `text`, the rest of a directive after the word `start`.
  lexer within(const token& start, std::string_view text) const;

  bool is_qasm3() const { return dialect_ == text_dialect::qasm3; }

  const token& peek() const { return next_; }

  /// The token taken last.
  const token& previous() const { return previous_; }

  /// The token after the next.
  token peek_second() const;

  token take();

  /// Takes the next token if it is this symbol or name.
  bool accept(std::string_view text) {
    if (next_.text != text)
      return false;
    take();
    return true;
  }

  void expect(std::string_view text);

  /// Takes a name; `what` describes it in the error.
  token expect_name(std::string_view what);

  double expect_number(std::string_view what);

  std::int64_t expect_whole_number(std::string_view what);

  /// Fails with `cause` if more than `tokens` tokens are taken from here on.
  void limit_tokens(std::int64_t tokens, std::string_view cause);

  std::int64_t tokens_left() const { return tokens_left_; }

  [[noreturn]] void fail(const token& place, std::string_view cause) const;

  /// Fails because the next token is not `what`.
  [[noreturn]] void fail_expected(std::string_view what) const;

private:
  void skip_blanks();
  void skip(std::size_t length);
  bool starts_directive() const;
  std::size_t name_length() const;
  token scan();

  std::string_view rest_;
  std::string_view source_;
  text_origin origin_;
  text_dialect dialect_;
  int line_ = 1;
  token previous_;
  token next_;
  std::int64_t tokens_left_ = INT64_MAX;
  std::string_view limit_cause_;
};

} // namespace pauli
