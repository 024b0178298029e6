#include "announce/announcement.hpp"

#include "actors/detail/hash.hpp"
#include "actors/error.hpp"
#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"
#include "stacks/symbols.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

template <class T>
std::span<const T> array_of(const T* first, std::size_t count) {
  if (first == nullptr && count != 0)
    throw usage_error{"an announced call has a count of fields or parts, but no array"};
  return {first, count};
}

void record_parts(const std::vector<actors_part>& parts, std::map<int, std::uint64_t>& sizes,
                  std::map<int, announced_part>& types) {
  for (const actors_part& each : parts) {
    sizes[each.member] = each.size;
    types[each.member] = {
        each.signature,
        fmt::format("{}[{}]", printable(each.type != nullptr ? each.type : ""), each.count)};
  }
}

} // namespace

bool call_summary::merge(const call_summary& other) {
  if (optional_fingerprint == 0)
    optional_fingerprint = other.optional_fingerprint;
  size_balance += other.size_balance;
  signature_balance += other.signature_balance;
  gaps |= other.gaps;
  return fingerprint == other.fingerprint &&
         (other.optional_fingerprint == 0 || other.optional_fingerprint == optional_fingerprint);
}

bool call_summary::is_balanced() const {
  return (gaps & unknown_parts) != 0 ||
         (size_balance == 0 && (signature_balance == 0 || (gaps & unknown_signatures) != 0));
}

call_record record_of(const char* operation, const actors_site& site, site_lookup lookup) {
  call_record record{.announced = announced_record{.operation = operation}};
  if (site.file != nullptr) {
    record.file = site.file;
    record.line = site.line;
  } else if (site.address != nullptr && lookup == site_lookup::done) {
    if (std::optional<stack_frame> frame = frame_returning_to(site.address)) {
      record.file = frame->line != 0 ? frame->file : name_of(*frame);
      record.line = frame->line;
    }
  }
  return record;
}

void announcement::assign(const actors_call& call, int member, int size) {
  if (call.operation == nullptr || *call.operation == '\0')
    throw usage_error{"an announced call needs the name of its operation"};
  operation_ = call.operation;
  site_ = call.site;
  style = call.style;
  needs_all_members_ = call.needs_all_members != 0;
  waiter = {};
  summary_ = {.fingerprint = hash_text(call.operation)};
  assign_fields(array_of(call.fields, call.field_count));
  gives_.clear();
  takes_.clear();
  if (call.has_unknown_parts != 0) {
    summary_.gaps = call_summary::unknown_parts;
  } else if (call.give_count != 0 || call.take_count != 0) {
    assign_parts(gives_, array_of(call.gives, call.give_count), size);
    assign_parts(takes_, array_of(call.takes, call.take_count), size);
    balance_parts(member);
  }
}

void announcement::assign_fields(std::span<const actors_field> given) {
  fields_.clear();
  texts_.clear();
  for (const actors_field& each : given) {
    if (each.name == nullptr)
      throw usage_error{fmt::format("a field of {} has no name", printable(operation_))};
    field& kept = fields_.emplace_back(field{each.name, each.number, std::nullopt, each.flags});
    if (each.text != nullptr) {
      kept.number = std::ssize(texts_);
      kept.length = texts_.append(each.text).size() - kept.number;
    }
    if ((each.flags & ACTORS_FIELD_UNCHECKED) != 0)
      continue;
    if ((each.flags & ACTORS_FIELD_OPTIONAL) != 0)
      summary_.optional_fingerprint = mix(summary_.optional_fingerprint, digest_of(kept)) | 1U;
    else
      summary_.fingerprint = mix(summary_.fingerprint, digest_of(kept));
  }
}

void announcement::assign_parts(std::vector<actors_part>& parts, std::span<const actors_part> given,
                                int size) {
  for (const actors_part& each : given) {
    if (each.member < 0 || each.member >= size)
      throw usage_error{fmt::format("{} has a part for member {} of a communicator of {}",
                                    printable(operation_), each.member, size)};
    if (each.size != 0)
      parts.push_back(each);
  }
  if (!std::ranges::is_sorted(parts, {}, &actors_part::member))
    std::ranges::sort(parts, {}, &actors_part::member);
  if (auto twice = std::ranges::adjacent_find(parts, {}, &actors_part::member);
      twice != parts.end())
    throw usage_error{
        fmt::format("{} has two parts for member {}", printable(operation_), twice->member)};
}

// The sender of a part adds its hash, and the receiver takes it away.
void announcement::balance_parts(int member) {
  auto add = [this](const actors_part& part, int from, int to, std::uint64_t sign) {
    std::uint64_t sized = mix(mix(mix(0, from), to), part.size);
    summary_.size_balance += sign * sized;
    summary_.signature_balance += sign * mix(sized, part.signature);
    if (part.signature == 0)
      summary_.gaps |= call_summary::unknown_signatures;
  };
  for (const actors_part& each : gives_)
    add(each, member, each.member, 1);
  for (const actors_part& each : takes_)
    add(each, each.member, member, ~std::uint64_t{0});
}

std::string_view announcement::text_of(const field& each) const {
  return std::string_view{texts_}.substr(each.number, each.length.value_or(0));
}

std::uint64_t announcement::digest_of(const field& each) const {
  return each.length ? hash_text(text_of(each)) : static_cast<std::uint64_t>(each.number);
}

call_record announcement::record(site_lookup lookup) const {
  call_record made = record_of(operation_, site_, lookup);
  announced_record details{.operation = operation_,
                           .optional_fingerprint = summary_.optional_fingerprint,
                           .has_unknown_parts = (summary_.gaps & call_summary::unknown_parts) != 0,
                           .needs_all_members = needs_all_members_};
  for (const field& each : fields_) {
    if ((each.flags & ACTORS_FIELD_UNCHECKED) == 0)
      details.fields.push_back({each.name, digest_of(each)});
    if ((each.flags & ACTORS_FIELD_HIDDEN) == 0)
      made.shown +=
          fmt::format("{}{}={}", made.shown.empty() ? "" : ", ", printable(each.name),
                      each.length ? printable(text_of(each)) : fmt::to_string(each.number));
  }
  record_parts(gives_, made.gives, details.given);
  record_parts(takes_, made.takes, details.taken);
  made.fingerprint = summary_.fingerprint;
  made.announced = std::move(details);
  return made;
}

} // namespace actors::detail
