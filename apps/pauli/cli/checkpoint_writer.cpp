#include "cli/checkpoint_format.hpp"

#include "common/joint_file.hpp"
#include "common/program.hpp"

#include <cstring>

namespace pauli {

namespace {

std::uint32_t crc_of_observables(const problem& asked) {
  app::checksum sum;
  std::vector<std::uint16_t> factors;
  for (const named_observable& measured : asked.observables) {
    sum.add(app::object_bytes(std::uint64_t{measured.terms.size()}));
    for (const observable_term& term : measured.terms) {
      factors.assign(1, static_cast<std::uint16_t>(term.factors.size()));
      for (factor each : term.factors)
        factors.push_back(
            static_cast<std::uint16_t>(4 * each.qubit + static_cast<int>(each.matrix)));
      sum.add(app::object_bytes(term.coefficient));
      sum.add(std::as_bytes(std::span{factors}));
    }
  }
  return sum.crc;
}

std::uint32_t crc_of_rules(const problem& asked) {
  app::checksum sum;
  sum.add(app::object_bytes(std::int64_t{asked.rules.max_weight.value_or(-1)}));
  sum.add(app::object_bytes(asked.rules.max_terms.value_or(-1)));
  for (std::size_t index = 0; index < asked.rungs(); ++index)
    sum.add(app::object_bytes(asked.rules_of(asked.run_of(index, 0)).cutoff));
  return sum.crc;
}

checkpoint_row row_of(const run_record& run, std::uint64_t stored_terms, std::uint32_t terms_crc) {
  const outcome& so_far = run.state.so_far;
  return {.status = static_cast<std::uint32_t>(run.status),
          .ranks = static_cast<std::uint32_t>(run.ranks),
          .series_length = static_cast<std::uint32_t>(so_far.series.size()),
          .terms_crc = terms_crc,
          .stored_terms = stored_terms,
          .position = run.state.position,
          .gates_done = run.gates_done,
          .terms = so_far.terms,
          .peak_terms = so_far.peak_terms,
          .term_gates = so_far.term_gates,
          .remote_gates = so_far.remote_gates,
          .bytes_moved = so_far.bytes_moved,
          .expectation = so_far.expectation,
          .dropped = so_far.dropped,
          .imbalance = so_far.imbalance,
          .seconds = run.seconds};
}

/// All that comes before the terms. `sections` has the checksum of each run's terms.
std::vector<std::byte> front_of(const problem_identity& identity, const job_record& reached,
                                const std::vector<app::checksum>& sections) {
  std::size_t term_bytes = packed_words(static_cast<int>(identity.qubits)) * sizeof(std::uint64_t);
  std::vector<std::byte> front(sizeof(checkpoint_header));
  auto append = [&](std::span<const std::byte> bytes) {
    front.insert(front.end(), bytes.begin(), bytes.end());
  };
  checkpoint_header header{.identity = identity, .seconds = reached.seconds};
  std::memcpy(front.data(), &header, sizeof header);
  for (std::size_t run = 0; run < sections.size(); ++run)
    append(app::object_bytes(
        row_of(reached.runs[run], sections[run].size / term_bytes, sections[run].crc)));
  for (const run_record& run : reached.runs)
    append(std::as_bytes(std::span{run.state.so_far.series}));
  app::checksum sum;
  sum.add(front);
  header.crc = sum.crc;
  std::memcpy(front.data(), &header, sizeof header);
  return front;
}

/// One rank's terms of one run.
struct term_part {
  std::uint64_t run = 0;
  std::uint64_t offset = 0;
  app::checksum sum;
};

/// Places this rank's parts. Those of all ranks follow `start` in the order of runs, then of ranks.
std::vector<term_part> lay_out(const actors::communicator& ranks, std::uint64_t start,
                               std::size_t runs, const std::map<std::size_t, term_reader>& own) {
  std::vector<std::uint64_t> sizes(runs);
  for (const auto& [run, read] : own)
    read([&size = sizes[run]](packed_terms terms) { size += terms.size_bytes(); });
  std::vector<std::uint64_t> before = sizes;
  ranks.exclusive_scan(before, actors::sum, "the terms of earlier ranks");
  ranks.all_reduce(sizes, actors::sum, "the terms of each run");
  std::vector<term_part> parts;
  for (std::size_t run = 0; run < runs; start += sizes[run++])
    if (own.contains(run))
      parts.push_back({run, start + before[run], {}});
  return parts;
}

void write_part(const app::joint_file& file, const term_reader& read, term_part& part) {
  constexpr std::size_t block_words = std::size_t{1} << 17;
  std::vector<std::uint64_t> block;
  auto flush = [&] {
    file.write_at(part.offset + part.sum.size, std::as_bytes(std::span{block}));
    part.sum.add(std::as_bytes(std::span{block}));
    block.clear();
  };
  read([&](packed_terms terms) {
    block.insert(block.end(), terms.begin(), terms.end());
    if (block.size() >= block_words)
      flush();
  });
  flush();
}

} // namespace

problem_identity identity_of(const problem& asked) {
  const experiment& setup = asked.setup;
  return {.experiment_digest = digest_of(setup),
          .observables_crc = crc_of_observables(asked),
          .rules_crc = crc_of_rules(asked),
          .qubits = static_cast<std::uint32_t>(setup.step.qubits),
          .series_steps = static_cast<std::uint32_t>(setup.has_series ? setup.repeats : 0),
          .observables = static_cast<std::uint32_t>(asked.observables.size()),
          .rungs = static_cast<std::uint32_t>(asked.rungs())};
}

void write_checkpoint(const actors::communicator& ranks, const std::string& path,
                      const problem_identity& identity, const job_record& reached,
                      const std::map<std::size_t, term_reader>& own) {
  std::vector<app::checksum> sections(reached.runs.size());
  std::uint64_t start = ranks.rank() == 0 ? front_of(identity, reached, sections).size() : 0;
  start = ranks.broadcast_value(start, 0, "where the terms start");
  std::vector<term_part> parts = lay_out(ranks, start, sections.size(), own);

  app::joint_file file{ranks, path};
  auto write_terms = [&] {
    for (term_part& part : parts)
      write_part(file, own.at(part.run), part);
  };
  app::require_success(ranks, write_terms, "writing the terms");
  for (const std::vector<term_part>& of_rank : ranks.gather_value(parts, 0, "checksums"))
    for (const term_part& part : of_rank)
      sections[part.run].add(part.sum);
  app::on_first_rank(
      ranks, [&] { file.write_at(0, front_of(identity, reached, sections)); },
      "writing the header");
  file.commit();
}

} // namespace pauli
