#include "protocol/call_record.hpp"

#include "protocol/call_fields.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace actors::detail {

namespace {

constexpr std::size_t most_shown = 8;
constexpr std::size_t longest_signature = 400;

template <class T>
std::string show_elements(std::span<const std::byte> bytes) {
  std::size_t count = bytes.size() / sizeof(T);
  std::vector<std::string> shown;
  shown.reserve(most_shown + 1);
  for (std::size_t at = 0; at < std::min(count, most_shown); ++at)
    shown.push_back(fmt::to_string(load_element<T>(bytes.data() + at * sizeof(T))));
  if (count > most_shown)
    shown.emplace_back("...");
  return fmt::format("{}", fmt::join(shown, ", "));
}

std::string show_value(const call& made) {
  std::span<const std::byte> bytes = made.args.in;
  std::string hash = fmt::format("hash {:08x}", made.digest & 0xffffffffU);
  auto listed = [&](const std::string& elements) {
    return made.count > most_shown ? elements + " " + hash : elements;
  };
  switch (made.args.type->is_located ? element_kind::opaque : made.args.type->kind) {
  case element_kind::boolean:
    return listed(show_elements<bool>(bytes));
  case element_kind::i32:
    return listed(show_elements<std::int32_t>(bytes));
  case element_kind::u32:
    return listed(show_elements<std::uint32_t>(bytes));
  case element_kind::i64:
    return listed(show_elements<std::int64_t>(bytes));
  case element_kind::u64:
    return listed(show_elements<std::uint64_t>(bytes));
  case element_kind::f32:
    return listed(show_elements<float>(bytes));
  case element_kind::f64:
    return listed(show_elements<double>(bytes));
  case kind_of<char>:
    if (bytes.size() <= 60)
      return in_quotes({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return hash;
  default:
    return hash;
  }
}

std::vector<std::string> field_differences(const std::vector<const call_record*>& records) {
  std::vector<std::string> names;
  std::map<std::string_view, std::uint64_t> first_seen;
  for (const call_record* each : records) {
    if (!each->announced || operation_of(*each) != operation_of(*records.front()))
      return {"operation"};
    for (const announced_field& field : each->announced->fields)
      if (first_seen.try_emplace(field.name, field.digest).first->second != field.digest &&
          std::ranges::count(names, printable(field.name)) == 0)
        names.push_back(printable(field.name));
  }
  auto differs = [&](auto* each) { return each->fingerprint != records.front()->fingerprint; };
  if (names.empty() && std::ranges::any_of(records, differs))
    names.emplace_back("the fields that they have");
  return names;
}

} // namespace

std::string_view operation_of(const call_record& record) {
  return record.announced ? record.announced->operation : call_name(record.what, record.shape);
}

call_record record_of(const call& made) {
  const call_args& args = made.args;
  call_record record{.what = args.what,
                     .shape = args.shape,
                     .count = made.count,
                     .peer = args.peer,
                     .tag = args.tag,
                     .label = std::string{made.label},
                     .file = made.site.file_name(),
                     .line = made.site.line(),
                     .digest = made.digest,
                     .fingerprint = made.fingerprint,
                     .on_device = made.on_device};
  if (made.stack != nullptr)
    record.stack = *made.stack;
  if (args.type != nullptr && is_inbox_call(args.what)) {
    record.type = name_in_reports(*args.type);
    record.digest = args.type->id;
  } else if (args.type != nullptr && args.what != operation::split) {
    record.type = type_name(*args.type);
  }
  if (args.type != nullptr && args.type->is_encoded && !is_inbox_call(args.what)) {
    record.is_encoded = true;
    record.shape = extent::any;
    record.count = 0;
  }
  if (args.op.user != nullptr)
    record.op = "user_op " + in_quotes(args.op.user->name(args.op.state));
  else if (is_reduction(args.what))
    record.op = op_name(args.op.builtin);

  if (args.what == operation::check_same && made.digest != 0) {
    record.shown = show_value(made);
  } else if (has_pair_counts(args)) {
    auto into = [](std::map<int, std::uint64_t>& parts) {
      return [&parts](int other, std::size_t count) {
        if (count != 0)
          parts[other] = count;
      };
    };
    for_each_pair_count(args, into(record.gives), into(record.takes));
  } else if (args.shape == extent::per_rank) {
    record.shown = show_elements<std::size_t>(
        std::as_bytes(args.in_counts.empty() ? args.out_counts : args.in_counts));
  }
  return record;
}

std::string type_name(const element_type& type) {
  if (type.is_encoded && type.name.size() > longest_signature)
    return fmt::format("{}... (hash {:08x})", type.name.substr(0, longest_signature),
                       type.id >> 32U);
  if (type.is_encoded)
    return std::string{type.name};
  if (type.kind == element_kind::opaque)
    return fmt::format("{} ({} B)", type.name, type.size);
  return type.is_located ? fmt::format("located<{}>", facts_of(type.kind).name)
                         : std::string{facts_of(type.kind).name};
}

std::string describe(const call_record& record) {
  std::vector<std::string> parts;
  if (record.announced && !record.shown.empty())
    parts.push_back(record.shown);
  if (!record.op.empty())
    parts.push_back(record.op);
  if (record.is_encoded || is_inbox_call(record.what)) {
    parts.push_back(record.type);
  } else if (!record.type.empty()) {
    std::string length = has_count(record.shape) ? fmt::to_string(record.count) : record.shown;
    parts.push_back(
        fmt::format("{}{}[{}]", record.on_device ? "device " : "", record.type, length));
  }
  if (record.what == operation::check_same && !record.shown.empty())
    parts.back() += " = " + record.shown;
  if (is_rooted(record.what))
    parts.push_back(fmt::format("root {}", record.peer));
  if (has_peer(record.what))
    parts.push_back(
        fmt::format("{} {}", record.what == operation::recv ? "from" : "to", record.peer));
  if (record.tag != 0)
    parts.push_back(fmt::format("tag {}", record.tag));

  std::string text = printable(operation_of(record));
  if (!parts.empty())
    text += fmt::format("({})", fmt::join(parts, ", "));
  if (!record.label.empty())
    text += " " + in_quotes(record.label);
  return text;
}

std::string site_of(const call_record& record) {
  std::string_view file = record.file;
  std::string name = printable(file.substr(file.rfind('/') + 1));
  return record.announced && record.line == 0 ? name : fmt::format("{}:{}", name, record.line);
}

std::string describe_with_site(const call_record& record) {
  std::string site = site_of(record);
  return describe(record) + (site.empty() ? "" : " at " + site);
}

bool overflows(const call_record& send, const call_record& receive) {
  return receive.shape == extent::at_most && send.type == receive.type &&
         send.count > receive.count;
}

std::vector<std::string> differences(const std::vector<const call_record*>& records) {
  std::vector<std::string> names;
  auto compare = [&](const char* name, auto field) {
    if (std::ranges::any_of(records, [&](const call_record* record) {
          return std::invoke(field, *record) != std::invoke(field, *records.front());
        }))
      names.emplace_back(name);
  };
  if (records.empty())
    return names;
  if (records.front()->announced)
    return field_differences(records);

  bool transfer = is_transfer(records.front()->what);
  if (!transfer)
    compare("operation", [](const call_record& each) { return std::pair{each.what, each.shape}; });
  // The other fields of different operations mean different things.
  if (names.empty() && is_inbox_call(records.front()->what)) {
    compare("message types", &call_record::type);
    if (names.empty())
      compare("the structure of a message type", &call_record::digest);
    compare("inbox", &call_record::peer);
  } else if (names.empty()) {
    compare(std::ranges::any_of(records, &call_record::is_encoded) ? "type" : "element type",
            [](const call_record& each) { return std::tie(each.type, each.is_encoded); });
    if (std::ranges::all_of(records, [](auto* each) { return each->shape == extent::fixed; }))
      compare("count", &call_record::count);
    else if (records.size() == 2 &&
             (overflows(*records[0], *records[1]) || overflows(*records[1], *records[0])))
      names.emplace_back("count");
    compare(records.front()->what == operation::check_same ? "value" : "counts",
            &call_record::digest);
    compare("memory", &call_record::on_device);
    compare("operator", &call_record::op);
    compare(transfer ? "tag" : "root", transfer ? &call_record::tag : &call_record::peer);
  }
  std::vector<std::string_view> labels(records.size());
  std::ranges::transform(records, labels.begin(), &call_record::label);
  std::ranges::move(label_differences(labels), std::back_inserter(names));
  auto is_at_first_site = [&](const call_record* each) {
    return each->line == records.front()->line && each->file == records.front()->file;
  };
  if (names.empty() && std::ranges::all_of(records, is_at_first_site) &&
      !records.front()->stack.empty())
    compare("call stack", &call_record::fingerprint);
  if (names.empty())
    compare("call site", &call_record::fingerprint);
  return names;
}

} // namespace actors::detail
