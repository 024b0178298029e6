#pragma once

#include "announce/program_thread.hpp"
#include "protocol/position.hpp"

namespace actors::detail {

/// What the calls of some members have in common. It travels as its bytes.
struct call_summary {
  enum gap : std::uint8_t { unknown_parts = 1, unknown_signatures = 2 };

  std::uint64_t fingerprint = 0;
  /// 0 matches any.
  std::uint64_t optional_fingerprint = 0;
  /// Each sums to zero over all members if the two ends of every part agree.
  std::uint64_t size_balance = 0;
  std::uint64_t signature_balance = 0;
  std::uint64_t gaps = 0;

  /// Adds other members' calls, or returns false if they differ.
  bool merge(const call_summary& other);

  /// For the summary of all members.
  bool is_balanced() const;
};

/// Whether a site that is only an address is looked up, for which the process reads its symbols.
enum class site_lookup : std::uint8_t { skipped, done };

/// A record with only an operation and a site.
call_record record_of(const char* operation, const actors_site& site, site_lookup lookup);

/// An announced call. It is used again and again, so that announcing allocates nothing.
class announcement {
public:
  /// Takes on the call of that member of `size`. Throws `usage_error`.
  void assign(const actors_call& call, int member, int size);

  const call_summary& summary() const { return summary_; }
  call_record record(site_lookup lookup) const;

  call_serial serial = 0;
  actors_ticket ticket{};
  actors_call_style style = ACTORS_BLOCKING;
  /// The thread that has last waited for it.
  stay waiter;
  /// How many of its stream and the history still have it.
  int holders = 0;

private:
  /// Its text, if it has one, is `length` bytes of `texts_` from `number` on.
  struct field {
    const char* name;
    std::int64_t number;
    std::optional<std::uint32_t> length;
    std::uint32_t flags;
  };

  std::string_view text_of(const field& each) const;
  std::uint64_t digest_of(const field& each) const;
  void assign_fields(std::span<const actors_field> given);
  void assign_parts(std::vector<actors_part>& parts, std::span<const actors_part> given, int size);
  void balance_parts(int member);

  const char* operation_ = "";
  actors_site site_{};
  bool needs_all_members_ = false;
  call_summary summary_;
  std::vector<field> fields_;
  std::string texts_;
  std::vector<actors_part> gives_;
  std::vector<actors_part> takes_;
};

} // namespace actors::detail
