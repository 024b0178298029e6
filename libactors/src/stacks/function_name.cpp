#include "stacks/function_name.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

#include <cxxabi.h>

namespace actors::detail {

namespace {

std::string demangled(const char* symbol) {
  // Versioned symbols end in `@VERSION`, and clones in `.cold` and the like. The demangler knows
  // those, and needs the dots in the name of a coroutine's frame.
  std::string plain = symbol;
  plain.resize(std::min(plain.size(), plain.find_first_of(plain.starts_with("_Z") ? "@" : ".@")));
  auto release = [](char* text) { std::free(text); }; // NOLINT(*-no-malloc): the ABI's rule
  std::unique_ptr<char, decltype(release)> text{
      plain.starts_with("_Z") ? abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr)
                              : nullptr};
  return text ? text.get() : plain;
}

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;)
    text.erase(at, part.size());
}

std::string without_brackets(std::string_view text) {
  std::string kept;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(0, at).ends_with("operator")) {
      std::size_t end = text.substr(at).starts_with("()")
                            ? at + 2
                            : std::min(text.find_first_not_of("<>=-[]", at), text.size());
      kept += depth == 0 ? text.substr(at, end - at) : "";
      at = end;
      if (at == text.size())
        break;
    }
    if (std::string_view{"(<["}.find(text[at]) != std::string_view::npos)
      ++depth;
    else if (std::string_view{")>]"}.find(text[at]) != std::string_view::npos)
      depth = std::max(depth - 1, 0);
    else if (depth == 0)
      kept += text[at];
  }
  return kept;
}

} // namespace

std::string function_name(const char* symbol) {
  std::string name = demangled(symbol);
  erase_all(name, "(anonymous namespace)::");
  name = without_brackets(name);
  for (std::string_view qualifier : {" const", " volatile", " &&", " &"})
    erase_all(name, qualifier);
  name.resize(name.find_last_not_of(' ') + 1);
  name.erase(0, name.rfind(' ', name.find("operator")) + 1);
  if (name.ends_with("}::operator()"))
    name.resize(name.rfind("::"));
  return name;
}

} // namespace actors::detail
