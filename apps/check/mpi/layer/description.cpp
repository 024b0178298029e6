#include "layer/description.hpp"

#include "layer/checks.hpp"
#include "layer/hash.hpp"

#include <algorithm>

namespace check {

namespace {

/// Null for an invalid handle. Those of the program have other addresses in each process.
const char* operator_name(MPI_Op op) {
#define OPERATOR(name) std::pair<MPI_Op, const char*>(MPI_##name, "MPI_" #name)
  static const std::array predefined{
      OPERATOR(SUM),    OPERATOR(MAX),    OPERATOR(MIN),     OPERATOR(PROD), OPERATOR(LAND),
      OPERATOR(LOR),    OPERATOR(LXOR),   OPERATOR(BAND),    OPERATOR(BOR),  OPERATOR(BXOR),
      OPERATOR(MAXLOC), OPERATOR(MINLOC), OPERATOR(REPLACE), OPERATOR(NO_OP)};
#undef OPERATOR
  for (const auto& [handle, name] : predefined)
    if (handle == op)
      return name;
  int commutes = 0;
  if (!looks_valid(op, MPI_OP_NULL) || PMPI_Op_commutative(op, &commutes) != MPI_SUCCESS)
    return nullptr;
  return commutes != 0 ? "user-defined" : "user-defined non-commutative";
}

/// The order of double edges differs from MPI to MPI, so it does not count.
void merge(part_list& parts) {
  std::ranges::sort(parts, {}, &actors_part::member);
  std::size_t kept = 0;
  for (actors_part part : parts) {
    if (part.signature != 0)
      part.signature = mix(part.signature, part.size);
    if (kept == 0 || parts[kept - 1].member != part.member) {
      parts[kept++] = part;
      continue;
    }
    actors_part& sum = parts[kept - 1];
    sum.size += part.size;
    sum.signature = sum.signature != 0 && part.signature != 0 ? sum.signature + part.signature : 0;
    sum.count += part.count;
    if (sum.type != part.type)
      sum.type = "mixed";
  }
  parts.resize(kept);
}

std::uint64_t own_size(const part_list& parts, int rank) {
  auto own = std::ranges::find(parts, rank, &actors_part::member);
  return own != parts.end() ? own->size : 0;
}

} // namespace

message description::read(element_count count, MPI_Datatype type) {
  std::optional<type_signature> signature = count >= 0 ? signature_of(type) : std::nullopt;
  if (signature)
    return {count, *signature};
  // MPICH accepts any type with the count 0.
  expect(count == 0);
  return {0, {"none", 1, 0, 0, 0}};
}

void description::add(const char* name, std::int64_t number, std::uint32_t flags) {
  fields_[field_count_++] = {name, nullptr, number, flags};
}

void description::add_text(const char* name, const char* text) {
  fields_[field_count_++] = {name, text, 0, 0};
}

void description::add_list(const char* name, std::span<const int> numbers) {
  std::string text;
  for (int number : numbers)
    text += (text.empty() ? "" : ", ") + std::to_string(number);
  add_text(name, texts_.emplace_back(std::make_unique<std::string>("[" + text + "]"))->c_str());
}

void description::add_size(const message& shared) {
  fields_[field_count_++] = {"type", shared.type.name, 0, ACTORS_FIELD_UNCHECKED};
  add("count", shared.count * static_cast<std::int64_t>(shared.type.repeats),
      ACTORS_FIELD_UNCHECKED);
  add("size", static_cast<std::int64_t>(shared.bytes()), ACTORS_FIELD_HIDDEN);
}

void description::add_signature(const message& shared) {
  add_size(shared);
  if (shared.bytes() == 0 || shared.type.pattern == 0)
    return;
  constexpr std::uint32_t flags = ACTORS_FIELD_HIDDEN | ACTORS_FIELD_OPTIONAL;
  add("type", static_cast<std::int64_t>(shared.type.pattern), flags);
  add("count", shared.count * static_cast<std::int64_t>(shared.type.basic_elements), flags);
}

void description::add_operator(MPI_Op op) {
  const char* name = operator_name(op);
  if (expect(name != nullptr))
    add_text("op", name);
}

void description::add_part(part_list& parts, int member, const message& part) const {
  if (member >= 0 && member < on_.size() && part.bytes() != 0)
    parts.push_back({member, part.bytes(), part.type.pattern, part.type.name,
                     part.count * static_cast<std::int64_t>(part.type.repeats)});
}

void description::merge_parts() {
  merge(gives_);
  merge(takes_);
}

std::optional<actors_ticket> description::announce(const intercepted_call& call,
                                                   actors_call_style style) {
  if (!is_valid_)
    return std::nullopt;
  auto is_other = [&](const actors_part& part) { return part.member != on_.rank; };
  bool takes_from_all = std::ranges::count_if(takes_, is_other) == on_.size() - 1;
  actors_call announced{.operation = call.name,
                        .style = style,
                        .site = site_of(call),
                        .fields = fields_.data(),
                        .field_count = field_count_,
                        .gives = gives_.data(),
                        .give_count = gives_.size(),
                        .takes = takes_.data(),
                        .take_count = takes_.size(),
                        .has_unknown_parts = 0,
                        .needs_all_members = needs_all_ || takes_from_all ? 1 : 0};
  actors_ticket ticket{};
  require(actors_announce(announcer, on_.id, &announced, &ticket));
  // MPICH can abort on this before any error handler runs.
  if (own_size(gives_, on_.rank) != own_size(takes_, on_.rank))
    actors_settle(announcer);
  return ticket;
}

} // namespace check
