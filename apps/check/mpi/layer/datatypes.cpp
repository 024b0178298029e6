// A sequence of n basic types is hashed as a polynomial H in a fixed base B, modulo a prime.
// Repeating it k times multiplies both H and B^n - 1 by 1 + B^n + ... + B^(n(k-1)). Their quotient,
// the pattern, thus does not depend on the count, and is worked out once for each datatype.

#include "layer/datatypes.hpp"

#include "layer/handle_table.hpp"
#include "layer/hash.hpp"
#include "layer/wrappers.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

namespace check {

namespace {

using signature_table = handle_table<MPI_Datatype, type_signature>;

constexpr std::uint64_t prime = (std::uint64_t{1} << 61) - 1;
constexpr std::uint64_t base = 0x0b5a'd4ec'eda1'ce2b;

std::uint64_t times(std::uint64_t left, std::uint64_t right) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(left) * right % prime);
}

std::uint64_t inverse(std::uint64_t value) {
  std::uint64_t result = 1;
  for (std::uint64_t left = prime - 2; left != 0; left /= 2, value = times(value, value))
    if (left % 2 != 0)
      result = times(result, value);
  return result;
}

struct type_sequence {
  std::uint64_t hash = 0;
  /// The base to the power of the length.
  std::uint64_t shift = 1;
  std::uint64_t length = 0;
  bool matches_any = false;
  /// The predefined types in it, each once.
  std::vector<std::string_view> names;

  void append(const type_sequence& other, std::uint64_t count = 1) {
    if (count == 0 || other.length == 0)
      return;
    length += other.length * count;
    matches_any = matches_any || other.matches_any;
    for (std::string_view name : other.names)
      if (std::ranges::find(names, name) == names.end())
        names.push_back(name);
    for (std::uint64_t block = other.hash, block_shift = other.shift; count != 0; count /= 2) {
      if (count % 2 != 0) {
        hash = (times(hash, block_shift) + block) % prime;
        shift = times(shift, block_shift);
      }
      block = (times(block, block_shift) + block) % prime;
      block_shift = times(block_shift, block_shift);
    }
  }
};

/// Basic types match if they have one representation and size, as MPI_INT and MPI_INT32_T do.
enum class representation : std::uint8_t {
  any,
  byte,
  character,
  logical,
  integer,
  natural,
  real,
  complex
};

struct basic_type {
  MPI_Datatype handle;
  const char* name;
  representation kind;
};

struct pair_type {
  MPI_Datatype handle;
  MPI_Datatype first;
  MPI_Datatype second;
};

std::uint64_t size_of(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return static_cast<std::uint64_t>(size);
}

type_sequence basic_sequence(const basic_type& type) {
  return {mix(static_cast<std::uint64_t>(type.kind), size_of(type.handle)) % prime,
          base,
          1,
          type.kind == representation::any,
          {type.name}};
}

type_sequence predefined_sequence(MPI_Datatype type) {
  using enum representation;
#define TYPE(name, kind)                                                                           \
  basic_type {                                                                                     \
    MPI_##name, "MPI_" #name, kind                                                                 \
  }
  // clang-format off
  static const std::array basic_types{
      TYPE(PACKED, any), TYPE(BYTE, byte),
      TYPE(CHAR, character), TYPE(WCHAR, character), TYPE(CHARACTER, character),
      TYPE(C_BOOL, logical), TYPE(CXX_BOOL, logical), TYPE(LOGICAL, logical),
      TYPE(SIGNED_CHAR, integer), TYPE(SHORT, integer), TYPE(INT, integer), TYPE(LONG, integer),
      TYPE(LONG_LONG, integer), TYPE(INT8_T, integer), TYPE(INT16_T, integer),
      TYPE(INT32_T, integer), TYPE(INT64_T, integer), TYPE(AINT, integer), TYPE(OFFSET, integer),
      TYPE(COUNT, integer), TYPE(INTEGER, integer),
      TYPE(UNSIGNED_CHAR, natural), TYPE(UNSIGNED_SHORT, natural), TYPE(UNSIGNED, natural),
      TYPE(UNSIGNED_LONG, natural), TYPE(UNSIGNED_LONG_LONG, natural), TYPE(UINT8_T, natural),
      TYPE(UINT16_T, natural), TYPE(UINT32_T, natural), TYPE(UINT64_T, natural),
      TYPE(FLOAT, real), TYPE(DOUBLE, real), TYPE(LONG_DOUBLE, real), TYPE(REAL, real),
      TYPE(DOUBLE_PRECISION, real),
      TYPE(C_FLOAT_COMPLEX, complex), TYPE(C_DOUBLE_COMPLEX, complex),
      TYPE(C_LONG_DOUBLE_COMPLEX, complex), TYPE(CXX_FLOAT_COMPLEX, complex),
      TYPE(CXX_DOUBLE_COMPLEX, complex), TYPE(CXX_LONG_DOUBLE_COMPLEX, complex),
      TYPE(COMPLEX, complex), TYPE(DOUBLE_COMPLEX, complex),
#ifdef MPI_REAL8
      TYPE(INTEGER1, integer), TYPE(INTEGER2, integer), TYPE(INTEGER4, integer),
      TYPE(INTEGER8, integer), TYPE(REAL4, real), TYPE(REAL8, real), TYPE(COMPLEX8, complex),
      TYPE(COMPLEX16, complex),
#endif
  };
  // clang-format on
#undef TYPE
  static const std::array pair_types{
      pair_type{MPI_2INT, MPI_INT, MPI_INT},
      pair_type{MPI_SHORT_INT, MPI_SHORT, MPI_INT},
      pair_type{MPI_LONG_INT, MPI_LONG, MPI_INT},
      pair_type{MPI_FLOAT_INT, MPI_FLOAT, MPI_INT},
      pair_type{MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT},
      pair_type{MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT},
      pair_type{MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER},
      pair_type{MPI_2REAL, MPI_REAL, MPI_REAL},
      pair_type{MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION}};

  if (auto basic = std::ranges::find(basic_types, type, &basic_type::handle);
      basic != basic_types.end())
    return basic_sequence(*basic);
  auto pair = std::ranges::find(pair_types, type, &pair_type::handle);
  if (pair == pair_types.end())
    return basic_sequence({type, "other", any});
  type_sequence both = predefined_sequence(pair->first);
  both.append(predefined_sequence(pair->second));
  return both;
}

/// How a datatype was made.
class type_recipe {
public:
  explicit type_recipe(MPI_Datatype type) : type_(type) {
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &integers_, &addresses_, &large_counts_, &types_, &combiner_);
#else
    PMPI_Type_get_envelope(type, &integers_, &addresses_, &types_, &combiner_);
#endif
  }

  int combiner() const { return combiner_; }

  bool is_derived() const { return types_ > 0; }

  /// The types that it is made of, to be freed if derived. For a struct, `numbers` gets how many
  /// they are and then the length of each block.
  std::vector<MPI_Datatype> contents(std::vector<MPI_Count>& numbers) const {
    std::vector<int> integers(integers_);
    std::vector<MPI_Aint> addresses(addresses_);
    std::vector<MPI_Datatype> types(types_);
#if MPI_VERSION >= 4
    numbers.resize(large_counts_);
    PMPI_Type_get_contents_c(type_, integers_, addresses_, large_counts_, types_, integers.data(),
                             addresses.data(), numbers.data(), types.data());
#else
    PMPI_Type_get_contents(type_, integers_, addresses_, types_, integers.data(), addresses.data(),
                           types.data());
#endif
    if (large_counts_ == 0)
      numbers.assign(integers.begin(), integers.end());
    return types;
  }

private:
  using length = std::conditional_t<MPI_VERSION >= 4, MPI_Count, int>;

  MPI_Datatype type_;
  int combiner_ = MPI_COMBINER_NAMED;
  length integers_ = 0;
  length addresses_ = 0;
  length large_counts_ = 0;
  length types_ = 0;
};

type_sequence sequence_of(MPI_Datatype type) {
  std::uint64_t size = size_of(type);
  if (size == 0)
    return {};
  type_recipe recipe{type};
  if (recipe.combiner() == MPI_COMBINER_F90_INTEGER)
    return basic_sequence({type, "integer", representation::integer});
  if (recipe.combiner() == MPI_COMBINER_F90_REAL)
    return basic_sequence({type, "real", representation::real});
  if (recipe.combiner() == MPI_COMBINER_F90_COMPLEX)
    return basic_sequence({type, "complex", representation::complex});
  if (!recipe.is_derived())
    return predefined_sequence(type);

  std::vector<MPI_Count> numbers;
  std::vector<MPI_Datatype> parts = recipe.contents(numbers);
  type_sequence whole;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    // All constructors but the struct's repeat one type.
    whole.append(sequence_of(parts[at]),
                 parts.size() > 1 ? numbers[at + 1] : size / size_of(parts[at]));
    if (type_recipe{parts[at]}.is_derived())
      PMPI_Type_free(&parts[at]);
  }
  return whole;
}

const char* lasting_name(const std::vector<std::string_view>& names) {
  std::string text;
  for (std::string_view name : names)
    text.append(text.empty() ? "" : ", ").append(name);
  static auto* kept = new std::set<std::string>;
  static std::mutex mutex;
  std::scoped_lock lock{mutex};
  return kept->insert(names.size() == 1 ? text : "{" + text + "}").first->c_str();
}

int free_type(const intercepted_call& call, const MPI_Datatype* type) {
  if (type != nullptr)
    signature_table::instance().take(*type);
  return call.proceed();
}

} // namespace

std::optional<type_signature> signature_of(MPI_Datatype type) {
  signature_table& table = signature_table::instance();
  if (std::optional<type_signature> known = table.find(type))
    return known;
  if (!looks_valid(type, MPI_DATATYPE_NULL))
    return std::nullopt;
  type_sequence sequence = sequence_of(type);
  std::uint64_t pattern = times(sequence.hash, inverse(sequence.shift - 1));
  type_signature signature{lasting_name(sequence.names),
                           sequence.names.size() == 1 ? sequence.length : 1, size_of(type),
                           sequence.length, sequence.matches_any ? 0 : pattern};
  table.put(type, signature);
  return signature;
}

wrapper datatype_wrapper(std::string_view name) {
  return find_among(name, {{"MPI_Type_free", typed<free_type>}});
}

} // namespace check
