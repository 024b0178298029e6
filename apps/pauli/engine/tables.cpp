#include "engine/tables.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace pauli {

namespace {

static_assert(readout_rule::max_words * 64 >= max_qubits);

/// The axis of which the state is an eigenstate, or the identity if there is none.
axis sharp_axis(const bloch_vector& state) {
  if (state.x == 0 && state.y == 0)
    return axis::z;
  if (state.z != 0 || (state.x != 0 && state.y != 0))
    return axis::identity;
  return state.x != 0 ? axis::x : axis::y;
}

void multiply(std::span<std::uint64_t> bits, const bit_string& other) {
  for (std::size_t index = 0; index < other.size(); ++index)
    bits[index] ^= other[index];
}

} // namespace

damping::damping(std::span<const framed_channel> channels, std::size_t width) {
  constexpr std::size_t block_words = factor_table::block_words;
  std::vector<std::size_t> starts;
  std::size_t end = 0;
  for (const framed_channel& each : channels) {
    starts.push_back(end % 8 + each.probes.size() > 8 ? (end + 7) / 8 * 8 : end);
    end = starts.back() + each.probes.size();
  }
  std::size_t pattern_words = (end + 63) / 64;
  block_count_ = (pattern_words + block_words - 1) / block_words;
  factors_at_ = block_count_ * factor_table::words_in_block(width);
  words_.resize(factors_at_);
  words_.resize(factors_at_ + pattern_words * factor_table::word_factors,
                std::bit_cast<std::uint64_t>(1.0));

  for (std::size_t index = 0; index < channels.size(); ++index) {
    const auto& [probes, factors] = channels[index];
    std::size_t start = starts[index];
    std::size_t word = start / 64;
    std::uint64_t* mask = &words_[word / block_words * factor_table::words_in_block(width)];
    for (std::size_t probe = 0; probe < probes.size(); ++probe) {
      for_each_bit(probes[probe], [&](std::size_t position) {
        std::size_t opposite = (position + 32 * width) % (64 * width);
        mask[opposite / 64] |= std::uint64_t{1} << (opposite % 64);
        mask[width + opposite * block_words + word % block_words] |= std::uint64_t{1}
                                                                     << (start % 64 + probe);
      });
    }
    std::uint64_t* table = &words_[factors_at_ + start / 8 * 256];
    for (std::size_t byte = 0; byte < 256; ++byte)
      table[byte] = std::bit_cast<std::uint64_t>(std::bit_cast<double>(table[byte]) *
                                                 factors[byte >> start % 8 & (factors.size() - 1)]);
  }
}

readout::readout(const clifford_frame& frame, int qubits, const product_state& start) {
  std::size_t width = frame.image({}).bits.size();
  std::vector<framed_channel> states;
  std::vector<std::uint64_t> filters(readout_rule::filter_count * width);
  std::vector<std::uint64_t> images;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the filters affect only the speed
  std::mt19937 random;
  for (int number = 0; number < qubits; ++number) {
    auto qubit = static_cast<qubit_index>(number);
    auto image_of = [&](axis matrix) { return frame.image(std::array{factor{qubit, matrix}}); };
    bloch_vector state = qubit < start.size() ? start[qubit] : bloch_vector{};
    states.push_back(
        {{image_of(axis::z).bits, image_of(axis::x).bits}, {1, state.x, state.z, state.y}});
    for (const pauli_operator& image : {image_of(axis::x), image_of(axis::z)}) {
      images.insert(images.end(), image.bits.begin(), image.bits.end());
      images.push_back(image.phase);
    }
    bit_string sharp = image_of(sharp_axis(state)).bits;
    for (std::size_t index = 0; index < readout_rule::filter_count; ++index)
      if (random() % 2 != 0)
        multiply(std::span{filters}.subspan(index * width), sharp);
  }
  damping table{states, width};
  words_.assign(table.words().begin(), table.words().end());
  factor_table layout = table.rule(words_.data());
  block_count_ = layout.block_count;
  factors_at_ = layout.factors - layout.blocks;
  filters_at_ = words_.size();
  words_.insert(words_.end(), filters.begin(), filters.end());
  images_at_ = words_.size();
  words_.insert(words_.end(), images.begin(), images.end());
}

} // namespace pauli
