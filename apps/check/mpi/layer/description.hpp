#pragma once

#include "layer/communicators.hpp"
#include "layer/datatypes.hpp"

#include <span>

namespace check {

/// `count` elements of a datatype.
struct message {
  element_count count;
  type_signature type;

  std::uint64_t bytes() const { return static_cast<std::uint64_t>(count) * type.bytes; }
};

/// Collects what must agree in one call, and announces it.
class description {
public:
  explicit description(communicator& on) : on_(on) {
    on.gives.clear();
    on.takes.clear();
  }

  communicator& on() const { return on_; }

  /// Returns `holds`. If it is false, MPI will reject the call, so it is not announced.
  bool expect(bool holds) {
    is_valid_ = is_valid_ && holds;
    return holds;
  }

  /// An invalid count or type gives an empty message.
  message read(element_count count, MPI_Datatype type);

  void add(const char* name, std::int64_t number, std::uint32_t flags = 0);

  /// The text must last until the call is announced.
  void add_text(const char* name, const char* text);

  /// The same, for a text that is made for this call.
  void add_list(const char* name, std::span<const int> numbers);

  /// Shows a message whose size all members must share.
  void add_size(const message& shared);

  /// And whose signature they must share, too.
  void add_signature(const message& shared);

  void add_operator(MPI_Op op);

  /// This member cannot leave the call before all have come, if `holds`. Parts from all imply that.
  void need_all(bool holds = true) { needs_all_ = holds; }

  /// These two ignore a member that is not one, such as MPI_PROC_NULL.
  void give(int member, const message& sent) { add_part(on_.gives, member, sent); }
  void take(int member, const message& expected) { add_part(on_.takes, member, expected); }

  /// Makes one part of all those for one member, as a topology with double edges needs.
  void merge_parts();

  /// Nothing if the call is not valid.
  std::optional<actors_ticket> announce(const intercepted_call& call, actors_call_style style);

private:
  void add_part(std::vector<actors_part>& parts, int member, const message& part) const;

  communicator& on_;
  bool is_valid_ = true;
  bool needs_all_ = false;
  std::size_t field_count_ = 0;
  std::array<actors_field, 8> fields_;
  std::vector<std::unique_ptr<std::string>> texts_;
};

} // namespace check
