#pragma once

#include "input/lexer.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace pauli {

enum class register_kind : std::uint8_t { quantum, classical };

/// A whole register, or one bit of it.
struct operand {
  std::string_view name;
  /// The number of the register's first qubit, across all quantum registers.
  std::int64_t base = 0;
  std::int64_t index = 0;
  std::int64_t size = 1;
  bool whole = false;

  /// The index in the register on the statement's given repetition.
  std::int64_t index_at(std::int64_t repetition) const { return whole ? repetition : index; }

  /// As the program would write it, such as "q[3]".
  std::string name_at(std::int64_t repetition) const;
};

/// The registers of a program.
class register_table {
public:
  /// Reads a declaration from after the word `qreg` or `creg`.
  void read_declaration(lexer& input, register_kind kind);

  operand read_operand(lexer& input, register_kind kind) const;

  int qubits() const { return qubits_; }

  std::size_t size() const { return registers_.size(); }

private:
  struct entry {
    register_kind kind;
    std::int64_t base;
    std::int64_t size;
  };

  std::unordered_map<std::string_view, entry> registers_;
  int qubits_ = 0;
};

} // namespace pauli
