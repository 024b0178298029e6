#pragma once

#include "layer/communicators.hpp"
#include "layer/datatypes.hpp"

#include <memory_resource>
#include <span>

namespace check {

/// `count` elements of a datatype.
struct message {
  element_count count;
  type_signature type;

  std::uint64_t bytes() const { return static_cast<std::uint64_t>(count) * type.bytes; }
};

using part_list = std::pmr::vector<actors_part>;

/// Collects what must agree in one call, and announces it.
class description {
public:
  explicit description(communicator& on) : on_(on) {}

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
  void give(int member, const message& sent) { add_part(gives_, member, sent); }
  void take(int member, const message& expected) { add_part(takes_, member, expected); }

  /// Makes one part of all those for one member, as a topology with double edges needs.
  void merge_parts();

  /// Nothing if the call is not valid.
  std::optional<actors_ticket> announce(const intercepted_call& call, actors_call_style style);

private:
  void add_part(part_list& parts, int member, const message& part) const;

  communicator& on_;
  bool is_valid_ = true;
  bool needs_all_ = false;
  std::size_t field_count_ = 0;
  std::array<actors_field, 8> fields_;
  std::vector<std::unique_ptr<std::string>> texts_;
  /// The parts of a small communicator fit in here, which saves allocations.
  std::array<std::byte, 2048> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  part_list gives_{&memory_};
  part_list takes_{&memory_};
};

} // namespace check
