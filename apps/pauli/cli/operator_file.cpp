#include "cli/operator_file.hpp"

#include "common/joint_file.hpp"
#include "common/program.hpp"
#include "input/input_error.hpp"
#include "input/limits.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <functional>

namespace pauli {

namespace {

constexpr std::string_view operator_title = "# actors-pauli operator, format ";
constexpr std::string_view operator_version = "1";

std::string first_lines(const problem_identity& identity, std::size_t run) {
  app::checksum sum;
  sum.add(app::object_bytes(identity));
  return fmt::format("{}{}\n# run {} of problem {:016x}{:08x}\n", operator_title, operator_version,
                     run, identity.experiment_digest, sum.crc);
}

void append_line(fmt::memory_buffer& text, const observable_term& term) {
  constexpr std::string_view letters = "IXZY";
  fmt::format_to(fmt::appender{text}, "{} {}", term.coefficient < 0 ? '-' : '+',
                 std::abs(term.coefficient));
  for (factor each : term.factors) {
    text.push_back(' ');
    text.push_back(letters[static_cast<std::size_t>(each.matrix)]);
    text.append(fmt::format_int{each.qubit}.str());
  }
  text.append(std::string_view{term.factors.empty() ? " I\n" : "\n"});
}

/// Shows `take` the lines of this rank's terms, some at a time, and returns their number.
std::uint64_t format_terms(propagation& done, int qubits,
                           const std::function<void(std::span<const std::byte>)>& take) {
  constexpr std::size_t block_bytes = std::size_t{1} << 20;
  std::size_t words = packed_words(qubits);
  std::uint64_t count = 0;
  fmt::memory_buffer text;
  auto flush = [&] {
    take(std::as_bytes(std::span{text.data(), text.size()}));
    text.clear();
  };
  done.read_terms([&](packed_terms terms) {
    for (std::size_t at = 0; at < terms.size(); at += words, ++count) {
      append_line(text, factors_of(terms.subspan(at, words)));
      if (text.size() >= block_bytes)
        flush();
    }
  });
  flush();
  return count;
}

} // namespace

bool operator_size::is_readable() const {
  return terms <= limits::observable_terms && bytes <= limits::observable_bytes;
}

// The terms are formatted twice: first to learn where each rank's lines start.
operator_size write_operator(const actors::communicator& ranks, const std::string& path,
                             propagation& done, const problem_identity& identity, std::size_t run,
                             std::string_view remark) {
  auto qubits = static_cast<int>(identity.qubits);
  std::uint64_t own_bytes = 0;
  std::uint64_t own_terms = format_terms(
      done, qubits, [&](std::span<const std::byte> text) { own_bytes += text.size(); });
  std::array totals{own_terms, own_bytes};
  ranks.all_reduce(totals, actors::sum, "the operator's size");
  auto [terms, bytes] = totals;
  std::string head = fmt::format("{}# {}\n# qubits: {}, terms: {}\n{}", first_lines(identity, run),
                                 remark, qubits, terms, terms == 0 ? "+ 0 I\n" : "");
  std::uint64_t offset =
      head.size() + ranks.exclusive_scan_value(own_bytes, actors::sum, "the operator's parts");

  app::joint_file file{ranks, path};
  auto write = [&] {
    if (ranks.rank() == 0)
      file.write_at(0, std::as_bytes(std::span{head}));
    format_terms(done, qubits, [&](std::span<const std::byte> text) {
      file.write_at(offset, text);
      offset += text.size();
    });
  };
  app::require_success(ranks, write, "writing the operator");
  file.commit();
  return {terms, head.size() + bytes};
}

bool holds_operator(const std::string& path, const problem_identity& identity, std::size_t run) {
  std::string expected = first_lines(identity, run);
  std::string found(expected.size(), '\0');
  app::open_file file{std::fopen(path.c_str(), "rb")};
  return file && std::fread(found.data(), found.size(), 1, file.get()) == 1 && found == expected;
}

void require_known_operator_format(std::string_view text, std::string_view source) {
  if (!text.starts_with(operator_title))
    return;
  text.remove_prefix(operator_title.size());
  if (std::string_view version = text.substr(0, text.find_first_of("\r\n"));
      version != operator_version)
    throw input_error{source,
                      fmt::format("the operator has format {}, but this program reads format {}",
                                  shown(version), operator_version)};
}

} // namespace pauli
