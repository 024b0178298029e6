#include "circuit/unitary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <string>

namespace pauli {

namespace {

using complex = unitary::complex;

/// Entries and angles below this are rounding errors.
constexpr double negligible = 1e-14;

/// A Pauli product, as the masks of the operands where it has an X part and a Z part.
struct pauli_masks {
  std::size_t x = 0;
  std::size_t z = 0;

  /// The one entry of a column that is not zero. It is in the row `column ^ x`.
  complex entry(std::size_t column) const {
    constexpr std::array<complex, 4> powers_of_i{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
    return powers_of_i[(std::popcount(x & z) + 2 * std::popcount(z & column)) % 4];
  }

  bool commutes_with(const pauli_masks& other) const {
    return std::popcount((x & other.z) ^ (z & other.x)) % 2 == 0;
  }
};

/// The rotations of exp(i `hermitian`), if the products in its Pauli expansion commute.
std::optional<rotation_list> commuting_exponential(const unitary& hermitian) {
  std::size_t dimension = hermitian.dimension();
  rotation_list turns;
  std::vector<pauli_masks> products;
  for (std::size_t key = 0; key < dimension * dimension; ++key) {
    pauli_masks product{key / dimension, key % dimension};
    complex trace = 0;
    for (std::size_t column = 0; column < dimension; ++column)
      trace += std::conj(product.entry(column)) * hermitian(column ^ product.x, column);
    double weight = trace.real() / static_cast<double>(dimension);
    if (key == 0)
      turns.shift_phase(weight);
    if (key == 0 || std::abs(weight) < negligible)
      continue;
    if (!std::ranges::all_of(products, [&](auto other) { return product.commutes_with(other); }))
      return std::nullopt;
    products.push_back(product);
    rotation turn{{}, -2 * weight};
    for (std::size_t operand = 0; operand < hermitian.operands(); ++operand)
      turn.axes[operand] =
          static_cast<axis>((product.x >> operand & 1) | (product.z >> operand & 1) << 1);
    turns.append(turn);
  }
  return turns;
}

/// Jacobi's method. A unitary matrix has the eigenvectors of the Hermitian part of any multiple of
/// it, except where two eigenvalues of that part coincide, so several multiples take turns.
class eigensystem {
public:
  explicit eigensystem(const unitary& matrix) : values_{matrix}, vectors_{matrix.operands()} {
    for (int multiple = 1; multiple <= 8; ++multiple)
      for (int sweeps = 0; sweeps < 12 && sweep(std::polar(1.0, 0.9 * multiple));)
        ++sweeps;
  }

  complex value(std::size_t index) const { return values_(index, index); }

  /// The matrix with the same eigenvectors and these eigenvalues.
  unitary with_values(std::span<const complex> diagonal) const {
    unitary result{vectors_.operands()};
    for (std::size_t row = 0; row < diagonal.size(); ++row) {
      for (std::size_t column = 0; column < diagonal.size(); ++column) {
        result(row, column) = 0;
        for (std::size_t index = 0; index < diagonal.size(); ++index)
          result(row, column) +=
              vectors_(row, index) * diagonal[index] * std::conj(vectors_(column, index));
      }
    }
    return result;
  }

private:
  /// Returns whether anything was left to do.
  bool sweep(complex multiple) {
    bool has_turned = false;
    for (std::size_t p = 0; p < values_.dimension(); ++p) {
      for (std::size_t q = p + 1; q < values_.dimension(); ++q) {
        complex coupling = multiple * values_(p, q) + std::conj(multiple * values_(q, p));
        if (std::norm(coupling) < negligible * negligible / 16)
          continue;
        double gap = (multiple * (value(p) - value(q))).real();
        double angle = std::copysign(std::atan2(std::abs(coupling), std::abs(gap)), gap) / 2;
        turn(p, q, std::cos(angle), std::sin(angle) * coupling / std::abs(coupling));
        has_turned = true;
      }
    }
    return has_turned;
  }

  void turn(std::size_t p, std::size_t q, double cosine, complex sine) {
    auto mix = [&](complex& first, complex& second, complex by) {
      complex mixed = cosine * first + by * second;
      second = cosine * second - std::conj(by) * first;
      first = mixed;
    };
    for (std::size_t row = 0; row < values_.dimension(); ++row) {
      mix(values_(row, p), values_(row, q), std::conj(sine));
      mix(vectors_(row, p), vectors_(row, q), std::conj(sine));
    }
    for (std::size_t column = 0; column < values_.dimension(); ++column)
      mix(values_(p, column), values_(q, column), sine);
  }

  unitary values_;
  unitary vectors_;
};

/// An angle in units of pi, brought into (-1, 1]. A multiple of 1/4 loses its rounding error, which
/// an exponent would magnify, and which could put -1 on the wrong side of the cut.
double principal(double half_turns) {
  double reduced = std::remainder(half_turns, 2.0);
  if (double nearest = std::round(4 * reduced) / 4; std::abs(reduced - nearest) < negligible)
    reduced = nearest;
  return reduced == -1 ? 1 : reduced;
}

/// The rotations that clear `matrix(cleared, column)`, and change no row but that one and `kept`.
/// The two differ in one bit.
rotation_list clearing(const unitary& matrix, std::size_t column, std::size_t kept,
                       std::size_t cleared) {
  complex low = matrix(std::min(kept, cleared), column);
  complex high = matrix(std::max(kept, cleared), column);
  std::string pattern;
  for (std::size_t operand = 0; operand < matrix.operands(); ++operand)
    pattern += (kept >> operand & 1) != 0 ? 'C' : 'N';
  char& target = pattern[std::countr_zero(kept ^ cleared)];
  rotation_list turns;
  target = 'Z';
  if (std::abs(matrix(kept, column)) > negligible)
    turns.rotate(pattern, std::arg(low * std::conj(high)));
  target = 'Y';
  turns.rotate(pattern, cleared > kept ? -2 * std::atan2(std::abs(high), std::abs(low))
                                       : 2 * std::atan2(std::abs(low), std::abs(high)));
  return turns;
}

} // namespace

unitary::unitary(std::size_t operands) : operands_{operands}, entries_(dimension() * dimension()) {
  for (std::size_t index = 0; index < dimension(); ++index)
    (*this)(index, index) = 1;
}

unitary::unitary(std::size_t operands, const rotation_list& turns) : unitary{operands} {
  for (std::size_t index = 0; index < dimension(); ++index)
    (*this)(index, index) = std::polar(1.0, turns.global_phase());
  for (const rotation& turn : turns.rotations())
    apply(turn);
}

void unitary::apply(const rotation& turn) {
  pauli_masks product;
  for (std::size_t operand = 0; operand < operands_; ++operand) {
    product.x |= std::size_t{has_x(turn.axes[operand])} << operand;
    product.z |= std::size_t{has_z(turn.axes[operand])} << operand;
  }
  double cosine = std::cos(turn.angle / 2);
  complex sine{0, -std::sin(turn.angle / 2)};
  for (std::size_t row = 0; row < dimension(); ++row) {
    std::size_t partner = row ^ product.x;
    if (partner < row)
      continue;
    complex from_partner = sine * product.entry(partner);
    complex to_partner = sine * product.entry(row);
    for (std::size_t column = 0; column < dimension(); ++column) {
      complex own = (*this)(row, column);
      complex other = (*this)(partner, column);
      (*this)(row, column) = cosine * own + from_partner * other;
      (*this)(partner, column) = cosine * other + to_partner * own;
    }
  }
}

bool unitary::is_unitary(double tolerance) const {
  for (std::size_t left = 0; left < dimension(); ++left) {
    for (std::size_t right = left; right < dimension(); ++right) {
      complex error = left == right ? -1 : 0;
      for (std::size_t row = 0; row < dimension(); ++row)
        error += std::conj((*this)(row, left)) * (*this)(row, right);
      if (!(std::abs(error) <= tolerance))
        return false;
    }
  }
  return true;
}

std::optional<double> unitary::phase_against(const unitary& other) const {
  complex overlap = 0;
  for (std::size_t index = 0; index < entries_.size(); ++index)
    overlap += entries_[index] * std::conj(other.entries_[index]);
  complex phase = std::polar(1.0, std::arg(overlap));
  for (std::size_t index = 0; index < entries_.size(); ++index)
    if (!(std::abs(entries_[index] - phase * other.entries_[index]) < 100 * negligible))
      return std::nullopt;
  return std::arg(overlap);
}

// Givens rotations make the matrix diagonal. Taken in the order of a Gray code, two neighbouring
// rows differ in one operand, so each is a rotation of that operand under control of the others.
rotation_list decomposed(unitary matrix) {
  auto gray = [](std::size_t index) { return index ^ (index >> 1); };
  rotation_list undoing;
  for (std::size_t column = 0; column < matrix.dimension(); ++column) {
    for (std::size_t row = matrix.dimension() - 1; row > column; --row) {
      if (std::abs(matrix(gray(row), gray(column))) < negligible)
        continue;
      rotation_list turns = clearing(matrix, gray(column), gray(row - 1), gray(row));
      for (const rotation& turn : turns.rotations())
        matrix.apply(turn);
      undoing.append(turns);
    }
  }
  unitary phases{matrix.operands()};
  for (std::size_t index = 0; index < matrix.dimension(); ++index)
    phases(index, index) = -std::arg(matrix(index, index));
  return undoing.append(commuting_exponential(phases).value_or(rotation_list{})).inverse();
}

rotation_list raised(const unitary& matrix, std::span<const double> exponents) {
  eigensystem system{matrix};
  std::vector<complex> arguments;
  std::vector<complex> powers;
  for (std::size_t index = 0; index < matrix.dimension(); ++index) {
    double half_turns = principal(std::arg(system.value(index)) / std::numbers::pi);
    for (double exponent : exponents)
      half_turns = principal(half_turns * exponent);
    arguments.emplace_back(half_turns * std::numbers::pi);
    powers.push_back(std::polar(1.0, half_turns * std::numbers::pi));
  }
  if (auto turns = commuting_exponential(system.with_values(arguments)))
    return *turns;
  return decomposed(system.with_values(powers));
}

} // namespace pauli
