// Each check of the GPU engine runs on Thrust's host back end and, if there is one, on a real GPU.

#include "fixtures.hpp"
#include "host_back_end.hpp"

#include "circuit/kicked_ising.hpp"
#include "device/device_store.hpp"
#include "engine/host_store.hpp"
#include "engine/propagation.hpp"
#include "input/qasm_reader.hpp"
#include "support/program.hpp"

#include <actors/actors.hpp>
#include <doctest/doctest.h>

#include <tuple>

using namespace pauli;
using namespace fixtures;
using app_checks::operator+;
using app_checks::has;
using app_checks::number;
using app_checks::words;

namespace {

/// Where the GPU engine runs, and the program that runs it there.
struct device_rig {
  const back_end& system;
  app_checks::tested_program program;
  int ranks = 1;

  /// `budget` is for each rank.
  actors::options options(std::uint64_t budget) const {
    actors::options chosen;
    chosen.ranks = ranks;
    chosen.device = system.is_gpu ? actors::device_choice::cuda(0) : actors::device_choice::cpu();
    (system.is_gpu ? chosen.device_memory : chosen.host_memory) =
        actors::budget::bytes(budget * ranks);
    return chosen;
  }

  words arguments() const { return {"--device", "cuda", "--ranks", std::to_string(ranks)}; }

  /// Checks the outcome against that of the engine for the CPU, and returns it.
  outcome compare(const circuit& source, const observable& measured, const truncation& rules = {},
                  std::uint64_t budget = 32 << 20) const {
    return compare_whole({source}, measured, rules, budget);
  }

  outcome compare_whole(const experiment& setup, const observable& measured,
                        const truncation& rules = {}, std::uint64_t budget = 32 << 20) const {
    outcome expected = measure(setup, measured, rules);
    std::vector<outcome> outcomes = actors::run(options(budget), [&](actors::rank_context& self) {
      auto store = make_device_store(self.world(), setup.step.qubits, rules, self.device(), system);
      return propagate(self.world(), setup, measured, rules, *store);
    });
    for (const outcome& found : outcomes) {
      CHECK(found.expectation == fixtures::near(expected.expectation));
      CHECK(found.terms == expected.terms);
      CHECK(found.peak_terms == expected.peak_terms);
      CHECK(found.term_gates == expected.term_gates);
      REQUIRE(found.series.size() == expected.series.size());
      for (std::size_t index = 0; index < found.series.size(); ++index)
        CHECK(found.series[index] == fixtures::near(expected.series[index]));
      CHECK(found.dropped.squares == fixtures::near(expected.dropped.squares));
      CHECK(found.dropped.magnitudes == fixtures::near(expected.dropped.magnitudes));
    }
    return outcomes.front();
  }
};

bool has_gpu() {
  actors::options options;
  options.ranks = 1;
  options.device = actors::device_choice{};
  return actors::run(options, [](actors::rank_context& self) {
           return self.device().kind();
         }).front() == actors::device_kind::cuda;
}

void check_widths(const device_rig& rig) {
  std::mt19937 random{11};
  for (int qubits : {6, 64, 65, 129, 257, 1024}) {
    INFO(qubits, " qubits");
    circuit source = random_circuit(6, 30, random);
    observable measured = random_observable(6, 20, random);
    spread_over(qubits, source, measured);
    outcome found = rig.compare(source, measured);
    CHECK(found.terms > 100);
    CHECK((found.bytes_moved > 0) == (rig.ranks > 1));
  }
}

void check_truncations(const device_rig& rig) {
  std::mt19937 random{12};
  for (const truncation& rules : {truncation{0.01, {}, {}}, truncation{0, 3, {}},
                                  truncation{0, {}, 60}, truncation{1e-3, 4, 150}}) {
    circuit source = random_circuit(6, 30, random);
    observable measured = random_observable(6, 200, random);
    spread_over(100, source, measured);
    CHECK(rig.compare(source, measured, rules).dropped.squares > 1e-3);
  }
  // Ties in magnitude, and then in the hash too.
  CHECK(rig.compare(kicked_ising(6), sum("Z62"), {0, {}, 200}).terms == 200);
  CHECK(rig.compare({127, {}}, sum("X63 + X92"), {0, {}, 1}).terms == 1);
}

void check_noise_and_series(const device_rig& rig) {
  std::mt19937 random{13};
  for (const truncation& rules : {truncation{1e-3, {}, {}}, truncation{1e-4, 4, 150}}) {
    for (const char* noise : {"pauli=0.01,0.02,0.03", "amplitude-damping=0.1"}) {
      circuit source = random_circuit(5, 8, random);
      observable measured = random_observable(5, 200, random);
      spread_over(150, source, measured);
      product_state start(source.qubits, {0.6, 0, -0.8});
      experiment setup{source, 3, noise_of({noise, "depolarizing=0.02"}, source), start, true};
      CHECK(rig.compare_whole(setup, measured, rules).dropped.squares > 0);
    }
  }
}

// After each stage the terms move from the CPU to the device, or back.
void check_changing_devices(const device_rig& rig) {
  circuit step = kicked_ising(1);
  experiment setup{step, 7, noise_of({"depolarizing=0.001"}, step), {}, true};
  truncation rules{2e-4, {}, {}};
  outcome expected = measure(setup, sum("Z62"), rules);
  std::vector<outcome> outcomes = actors::run(rig.options(32 << 20), [&](auto& self) {
    actors::communicator& world = self.world();
    std::unique_ptr<term_store> store =
        make_host_store(world, step.qubits, rules, *std::pmr::new_delete_resource());
    auto current = std::make_unique<propagation>(world, setup, rules, *store, sum("Z62"));
    for (bool is_on_device = true; !current->is_done(); is_on_device = !is_on_device) {
      current->advance();
      std::unique_ptr<term_store> other =
          is_on_device
              ? make_device_store(world, step.qubits, rules, self.device(), rig.system)
              : make_host_store(world, step.qubits, rules, *std::pmr::new_delete_resource());
      auto next = std::make_unique<propagation>(world, setup, rules, *other, current->state());
      current->read_terms([&](packed_terms terms) { next->add_terms(terms); });
      current = std::move(next);
      store = std::move(other);
    }
    return current->finish();
  });
  CHECK(expected.peak_terms > 4096);
  CHECK(outcomes.front().expectation == fixtures::near(expected.expectation));
  CHECK(outcomes.front().term_gates == expected.term_gates);
  CHECK(outcomes.front().dropped.squares == fixtures::near(expected.dropped.squares));
}

void check_edge_cases(const device_rig& rig) {
  CHECK(rig.compare({2, {}}, sum("3 + 2 Z0 Z1 + X0")).expectation == 5);
  CHECK(rig.compare(kicked_ising(1), sum("Z0 - Z0")).peak_terms == 0);
  CHECK(rig.compare(kicked_ising(3), sum("Z62"), {0.9, {}, {}}).terms == 0);
  CHECK(rig.compare(read_qasm("qreg q[2]; x q[0];", "-"), sum("Z0 + 0.25 Z1"), {0.25, {}, {}})
            .expectation == -1);
}

// There the array and the lists grow by little, steps stall often, and terms move in many rounds.
void check_tight_budget(const device_rig& rig) {
  std::uint64_t budget = rig.ranks == 1 ? 1500 << 10 : 700 << 10;
  CHECK(rig.compare(kicked_ising(20), sum("Z62"), {0x1p-10, {}, {}}, budget).peak_terms == 17'659);

  // Backwards, one term grows to 3^9 and shrinks to one again, which leaves nearly only holes.
  circuit echo = read_qasm("qreg q[30]; ry(0.2) q; ry(-0.2) q;"
                           "rx(0.3) q; rz(0.4) q; rz(-0.4) q; rx(-0.3) q;",
                           "-");
  outcome found =
      rig.compare(echo, sum("Z0 Z3 Z6 Z9 Z12 Z18 Z21 Z24 Z29"), {1e-13, {}, {}}, 4 << 20);
  CHECK(found.peak_terms == 19'683);
  CHECK(found.terms == 1);
}

void check_program(const device_rig& rig) {
  // Under AddressSanitizer the larger row takes ten seconds, and runs no further code.
#ifdef __SANITIZE_ADDRESS__
  auto [cutoff, expectation, terms, peak] = std::tuple{"2^-10", 0.395887579771, 8'046, 17'659};
#else
  auto [cutoff, expectation, terms, peak] = std::tuple{"2^-12", 0.246415020524, 138'220, 204'728};
#endif
  words problem = words{"--kicked-ising", "20", "--observable", "Z62"} + rig.arguments();
  support::program_result result =
      rig.program(problem + words{"--cutoff", cutoff, "--device-memory", "20MiB", "--json"});
  CHECK(number(result, "expectation") == fixtures::near(expectation));
  CHECK(number(result, "terms") == terms);
  CHECK(number(result, "peak_terms") == peak);
  CHECK(number(result, "ranks") == rig.ranks);
  CHECK(number(result, "peak_memory") > 48 * peak);
  CHECK(number(result, "peak_memory") <= 20 << 20);
  CHECK(has(result.out, "\"device\":\"CPU\"") != rig.system.is_gpu);

  rig.program.check_failure(problem + words{"--device-memory", "3MiB"}, 1,
                            "raise --cutoff or --device-memory, or set --max-terms");
}

void check_engine(const back_end& system, const std::string& program, int ranks) {
  device_rig rig{system, {program}, ranks};
  check_widths(rig);
  check_truncations(rig);
  check_noise_and_series(rig);
  check_changing_devices(rig);
  check_edge_cases(rig);
  check_tight_budget(rig);
  check_program(rig);
}

void check_on_host(int ranks) {
  if (host_back_end() == nullptr)
    support::skip("this build has no Thrust");
  else
    check_engine(*host_back_end(), "pauli-on-host-back-end", ranks);
}

void check_on_gpu(int ranks) {
  if (cuda_back_end() == nullptr)
    support::skip("this build has no CUDA kernels");
  else if (!has_gpu())
    support::skip("there is no GPU");
  else
    check_engine(*cuda_back_end(), "actors-pauli", ranks);
}

} // namespace

TEST_CASE("on the host back end one rank of the GPU engine agrees with the CPU") {
  check_on_host(1);
}

TEST_CASE("on the host back end three ranks of the GPU engine agree with the CPU") {
  check_on_host(3);
}

TEST_CASE("on a real GPU one rank agrees with the CPU") {
  check_on_gpu(1);
}

TEST_CASE("on a real GPU three ranks agree with the CPU") {
  check_on_gpu(3);
}

TEST_CASE("without kernels or without a GPU, cuda is refused and auto is the CPU") {
  app_checks::tested_program program{"actors-pauli"};
  words problem{"--kicked-ising", "1", "--observable", "Z0", "--device"};
  words no_gpu{"CUDA_VISIBLE_DEVICES=-1"};
  support::program_result refused = program(problem + words{"cuda"}, no_gpu);
  CHECK(refused.status == 1);
  CHECK(refused.out.empty());
  CHECK(has(refused.err, cuda_back_end() == nullptr ? "has no CUDA kernels" : "cuda"));
  CHECK(has(program(problem + words{"auto", "--json"}, no_gpu).out, "\"device\":\"CPU\""));
  program.check_failure(problem + words{"abacus"}, 2, "--device: ");
  program.check_failure(problem + words{"cpu", "--device-memory", "much"}, 2, "--device-memory: ");
}
