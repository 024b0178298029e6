#pragma once

#include "circuit/experiment.hpp"
#include "engine/clifford_frame.hpp"
#include "engine/factor_table.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/readout_rule.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// A `pauli_channel` in the Clifford frame.
struct framed_channel {
  std::vector<bit_string> probes;
  std::vector<double> factors;
};

/// Multiplies every term by the factors of several Pauli channels.
class damping {
public:
  /// A string has `width` words.
  damping(std::span<const framed_channel> channels, std::size_t width);

  std::span<const std::uint64_t> words() const { return words_; }

  /// `copy` is `words()`, or a copy of them on a device.
  factor_table rule(const std::uint64_t* copy) const {
    return {copy, copy + factors_at_, block_count_};
  }

private:
  std::vector<std::uint64_t> words_;
  std::size_t block_count_ = 0;
  std::size_t factors_at_ = 0;
};

/// Takes the expectation of the terms, as if the circuit began where `frame` ends.
class readout {
public:
  readout(const clifford_frame& frame, int qubits, const product_state& start);

  std::span<const std::uint64_t> words() const { return words_; }

  readout_rule rule(const std::uint64_t* copy) const {
    return {{copy, copy + factors_at_, block_count_}, copy + filters_at_, copy + images_at_};
  }

private:
  std::vector<std::uint64_t> words_;
  std::size_t block_count_ = 0;
  std::size_t factors_at_ = 0;
  std::size_t filters_at_ = 0;
  std::size_t images_at_ = 0;
};

} // namespace pauli
