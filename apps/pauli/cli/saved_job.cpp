#include "cli/checkpoint_format.hpp"

#include "common/program.hpp"
#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace pauli {

namespace {

run_record record_of(const checkpoint_row& row, std::vector<double> series) {
  outcome so_far{.expectation = row.expectation,
                 .series = std::move(series),
                 .terms = row.terms,
                 .peak_terms = row.peak_terms,
                 .term_gates = row.term_gates,
                 .dropped = row.dropped,
                 .remote_gates = row.remote_gates,
                 .bytes_moved = row.bytes_moved,
                 .imbalance = row.imbalance};
  return {.status = static_cast<run_status>(std::min<std::uint32_t>(row.status, UINT8_MAX)),
          .state = {row.position, std::move(so_far)},
          .gates_done = row.gates_done,
          .ranks = static_cast<int>(row.ranks),
          .seconds = row.seconds};
}

bool is_sound(const run_record& run, std::size_t series_steps) {
  const outcome& so_far = run.state.so_far;
  return run.status <= run_status::finished && run.ranks >= 0 &&
         std::min({run.state.position, run.gates_done, so_far.terms, so_far.peak_terms,
                   so_far.term_gates, so_far.remote_gates, so_far.bytes_moved}) >= 0 &&
         (run.is_finished() ? so_far.series.size() == series_steps
                            : so_far.series.size() <= std::max<std::size_t>(series_steps, 1));
}

/// Whether each term has a finite coefficient, and acts on no qubit beyond the last.
bool are_sound(packed_terms terms, int qubits) {
  std::size_t words = words_for(qubits);
  std::vector<std::uint64_t> used(2 * words);
  for (; !terms.empty(); terms = terms.subspan(used.size() + 1)) {
    for (std::size_t index = 0; index < used.size(); ++index)
      used[index] |= terms[index];
    if (!std::isfinite(std::bit_cast<double>(terms[used.size()])))
      return false;
  }
  for (std::size_t qubit = qubits; qubit < 64 * words; ++qubit)
    if (test_bit(used, qubit) || test_bit(used, 64 * words + qubit))
      return false;
  return true;
}

} // namespace

saved_job::saved_job(const std::string& path, const problem_identity& expected)
    : file_{app::open_to_read(path)}, input_{file_.get(), path} {
  auto header = input_.read_header<checkpoint_header>(pauli_checkpoint);
  identity_ = header.identity;
  record_.seconds = header.seconds;
  std::uint32_t claimed_crc = std::exchange(header.crc, 0);
  app::checksum front;
  front.add(app::object_bytes(header));
  auto rows =
      input_.read_array<checkpoint_row>(std::size_t{identity_.observables} * identity_.rungs);
  front.add(std::as_bytes(std::span{rows}));
  for (const checkpoint_row& row : rows) {
    std::vector<double> series = input_.read_array<double>(row.series_length);
    front.add(std::as_bytes(std::span{series}));
    record_.runs.push_back(record_of(row, std::move(series)));
  }
  input_.require_checksum(front.crc == claimed_crc);
  require_same(expected);

  std::uint64_t offset = front.size;
  std::uint64_t size = input_.size();
  for (const checkpoint_row& row : rows) {
    input_.require_intact(row.stored_terms <= (size - offset) / term_bytes(), "it ends too early");
    sections_.push_back({offset, row.stored_terms, row.terms_crc});
    offset += row.stored_terms * term_bytes();
  }
  input_.require_intact(offset == size, "it goes on after its last term");
  require_sound_table();
}

std::uint64_t saved_job::term_bytes() const {
  return packed_words(static_cast<int>(identity_.qubits)) * sizeof(std::uint64_t);
}

void saved_job::require_same(const problem_identity& expected) const {
  auto require = [&](bool holds, std::string_view difference) {
    input_.require(holds, fmt::format("the checkpoint is of another problem: {}", difference));
  };
  auto require_count = [&](std::uint32_t problem_identity::* count, std::string_view noun) {
    require(identity_.*count == expected.*count,
            fmt::format("it has {}, and this job has {}", app::counted(identity_.*count, noun),
                        app::grouped(expected.*count)));
  };
  require_count(&problem_identity::qubits, "qubit");
  require_count(&problem_identity::series_steps, "step");
  require(identity_.experiment_digest == expected.experiment_digest,
          "its circuit, noise or initial state differs");
  require_count(&problem_identity::observables, "observable");
  require(identity_.observables_crc == expected.observables_crc, "an observable differs");
  require_count(&problem_identity::rungs, "cutoff");
  require(identity_.rules_crc == expected.rules_crc,
          "its cutoff, --max-weight or --max-terms differs");
}

void saved_job::require_sound_table() const {
  for (std::size_t run = 0; run < sections_.size(); ++run)
    input_.require_intact(is_sound(record_.runs[run], identity_.series_steps) &&
                              (record_.runs[run].is_under_way() || sections_[run].terms == 0),
                          fmt::format("the row of run {} makes no sense", run));
  input_.require_intact(
      std::ranges::count(record_.runs, run_status::on_all_ranks, &run_record::status) <= 1,
      "it has two runs on all ranks");
}

void saved_job::verify(const actors::communicator& ranks) const {
  std::vector<std::size_t> stored;
  for (std::size_t run = 0; run < sections_.size(); ++run)
    if (record_.runs[run].is_under_way())
      stored.push_back(run);
  // Ranks on other hosts could have found another file under the same name.
  ranks.check_same(stored, "the runs of the checkpoint");

  std::vector<app::checksum> own(stored.size());
  bool is_sound_here = true;
  auto read = [&] {
    for (std::size_t index = 0; index < stored.size(); ++index)
      read_terms(stored[index], ranks.rank(), ranks.size(), [&](packed_terms terms) {
        own[index].add(std::as_bytes(terms));
        is_sound_here = is_sound_here && are_sound(terms, static_cast<int>(identity_.qubits));
      });
  };
  app::require_success(ranks, read, "reading the terms");
  std::vector<std::vector<app::checksum>> parts = ranks.gather_value(own, 0, "checksums");
  bool is_sound_everywhere = ranks.all_reduce_value(is_sound_here, actors::logical_and, "sound");
  auto compare = [&] {
    for (std::size_t index = 0; index < stored.size(); ++index) {
      app::checksum whole;
      for (const std::vector<app::checksum>& of_rank : parts)
        whole.add(of_rank[index]);
      input_.require_checksum(whole.crc == sections_[stored[index]].crc);
    }
    input_.require_intact(is_sound_everywhere, "one of its terms makes no sense");
  };
  app::on_first_rank(ranks, compare, "checking the terms");
}

void saved_job::read_terms(std::size_t run, int part, int parts, const term_visitor& visit) const {
  constexpr std::uint64_t block_terms = 4096;
  const section& stored = sections_[run];
  std::uint64_t next = stored.terms * part / parts;
  std::uint64_t end = stored.terms * (part + 1) / parts;
  input_.seek(stored.offset + next * term_bytes());
  for (std::vector<std::uint64_t> block; next < end; next += block_terms) {
    block.resize(std::min(block_terms, end - next) * term_bytes() / sizeof(std::uint64_t));
    input_.read(std::as_writable_bytes(std::span{block}));
    visit(block);
  }
}

} // namespace pauli
