#include "input/classical_control.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

namespace pauli {

void refuse_if_classical(const lexer& input, const token& word) {
  auto refuse = [&](std::initializer_list<std::string_view> words, std::string_view cause) {
    if (std::ranges::find(words, word.text) != words.end())
      input.fail(word, fmt::format("cannot simulate '{}': {}", word.text, cause));
  };
  if (!input.is_qasm3())
    return;
  refuse({"else", "switch", "while", "break", "continue", "end", "cc_prx", "measure_ff"},
         "it needs classical control");
  refuse({"for"}, "it needs classical control, so unroll the loop, or use --repeat");
  refuse({"def", "return", "extern"}, "subroutines need classical control, so define a 'gate'");
  refuse({"array", "bool", "complex"}, "the only classical values are bits and real constants");
  refuse({"cal", "defcal", "defcalgrammar"}, "pulses are not gates");
}

} // namespace pauli
