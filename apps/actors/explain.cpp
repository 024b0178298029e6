#include "commands.hpp"

#include <actors/error.hpp>
#include <actors/report.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace command {

namespace {

constexpr std::size_t largest_report = std::size_t{256} << 20U;

std::string read_all(std::FILE* file) {
  std::string content;
  std::array<char, 65536> block{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (content.size() > largest_report)
      throw actors::error{"it is larger than 256 MiB, which no report is"};
  }
  if (file == nullptr || std::ferror(file) != 0)
    throw actors::error{std::generic_category().message(errno)};
  if (content.empty())
    throw actors::error{"it is empty"};
  return content;
}

} // namespace

void explain(const std::string& path, std::size_t calls) {
  auto close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> opened{path == "-" ? nullptr
                                                                 : std::fopen(path.c_str(), "rb")};
  try {
    std::fputs(actors::explain(read_all(path == "-" ? stdin : opened.get()), calls).c_str(),
               stdout);
  } catch (const actors::error& failure) {
    throw actors::error{path + ": " + failure.what()};
  }
}

} // namespace command
