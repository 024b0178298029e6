#pragma once

#include "circuit/pauli.hpp"
#include "input/expression.hpp"
#include "input/lexer.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pauli {

enum class register_kind : std::uint8_t { quantum, classical };

/// One bit of a register, or several, over which a statement is repeated.
struct operand {
  std::string_view name;
  /// All those of the register. Empty for a classical one, and for a physical qubit.
  std::span<const qubit_index> qubits = {};
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t size = 1;
  /// The indices, if they were given as a set.
  std::vector<std::int64_t> listed = {};
  bool is_repeated = false;
  bool has_index = true;

  /// The index in the register on the statement's given repetition.
  std::int64_t index_at(std::int64_t repetition) const;

  qubit_index qubit_at(std::int64_t repetition) const;

  /// As the program would write it, such as "q[3]".
  std::string name_at(std::int64_t repetition) const;
};

/// The registers of a program.
class register_table {
public:
  /// Keeps a reference to `constants`.
  explicit register_table(const name_values& constants) : constants_{constants} {}

  /// Reads `NAME[SIZE]`, from after the word `qreg` or `creg`.
  void read_register(lexer& input, register_kind kind);

  /// Reads `[SIZE] NAME` or `NAME`, from after the word `qubit` or `bit`, and returns the size.
  std::int64_t read_typed(lexer& input, register_kind kind);

  /// Reads `NAME = PARTS`, from after the word `let`, and returns the number of its qubits.
  std::int64_t read_alias(lexer& input);

  operand read_operand(lexer& input, register_kind kind);

  std::optional<register_kind> kind_of(std::string_view name) const;

  int qubits() const { return qubits_; }

  bool is_physical() const { return is_physical_; }

  std::size_t size() const { return registers_.size(); }

private:
  struct entry {
    register_kind kind;
    std::int64_t size;
    std::vector<qubit_index> qubits = {};
    bool is_array = true;
  };

  void add(const lexer& input, const token& name, entry added);
  std::int64_t declare(const lexer& input, const token& name, register_kind kind,
                       std::optional<std::int64_t> size);
  std::optional<std::int64_t> read_size(lexer& input) const;
  operand read_physical(lexer& input);
  void read_indices(lexer& input, std::int64_t size, operand& result) const;

  const name_values& constants_;
  std::unordered_map<std::string_view, entry> registers_;
  int qubits_ = 0;
  bool is_physical_ = false;
};

} // namespace pauli
