#pragma once

#include "protocol/call.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

/// A field of an announced call that must agree.
struct announced_field {
  std::string name = {};
  std::uint64_t digest = 0;
};

/// The type of one part of an announced call.
struct announced_part {
  /// 0 if it is not known.
  std::uint64_t signature = 0;
  /// Such as `MPI_INT[4]`.
  std::string text = {};
};

/// What only a call has that another library carries out.
struct announced_record {
  std::string operation = {};
  std::vector<announced_field> fields = {};
  /// That of the optional fields; 0 matches any.
  std::uint64_t optional_fingerprint = 0;
  /// By member, beside the sizes in `gives` and `takes`.
  std::map<int, announced_part> given = {};
  std::map<int, announced_part> taken = {};
  bool has_unknown_parts = false;
  bool needs_all_members = false;
};

/// A call as positions and reports hold it. It owns its contents and refers to no buffer.
struct call_record {
  operation what = operation::barrier;
  extent shape = extent::fixed;
  /// The names of the element type and the operator; empty where the call has none.
  std::string type = {};
  std::string op = {};
  std::uint64_t count = 0;
  /// The root as the caller gave it, or the world rank of the other end of a send or receive.
  int peer = 0;
  int tag = 0;
  std::string label = {};
  std::string file = {};
  std::uint32_t line = 0;
  /// What the digest stands for, shortened for reading.
  std::string shown = {};
  std::uint64_t digest = 0;
  std::uint64_t fingerprint = 0;
  /// The non-zero pair counts, by member.
  std::map<int, std::uint64_t> gives = {};
  std::map<int, std::uint64_t> takes = {};
  bool on_device = false;
  /// Whether `type` is the signature of a structured value, which has no count.
  bool is_encoded = false;
  /// Empty unless the job keeps stacks.
  call_stack stack = {};
  /// With this, `shown` has the fields, and a site without a line is a function or empty.
  std::optional<announced_record> announced = {};
};

/// Such as `all_reduce`.
std::string_view operation_of(const call_record& record);

call_record record_of(const call& made);

/// Such as `f64` or `located<i32>`.
std::string type_name(const element_type& type);

/// Such as `all_reduce(sum, f64[1024]) "gradients"`.
std::string describe(const call_record& record);

/// Such as `train.cpp:88`.
std::string site_of(const call_record& record);

/// Such as `all_reduce(sum, f64[1024]) "gradients" at train.cpp:88`.
std::string describe_with_site(const call_record& record);

/// Whether `receive` is a `recv_up_to` with too little room for `send`.
bool overflows(const call_record& send, const call_record& receive);

/// The names of the fields in which `records` are not all alike. A send is compared with a receive
/// as its other end.
std::vector<std::string> differences(const std::vector<const call_record*>& records);

} // namespace actors::detail
