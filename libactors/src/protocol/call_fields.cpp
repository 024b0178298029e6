// Checked fields travel at the end of the label, as in `gradients {step=3; shape=[2, 4]}`. So they
// are compared, copied and shown wherever a label is, and cost a call that has none nothing.

#include "protocol/call_fields.hpp"

#include "actors/checked_fields.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace actors {

namespace {

constexpr std::string_view field_separator = "; ";

void append_escaped(std::string& label, std::string_view text) {
  for (char letter : text) {
    if (std::string_view{"{};=\\"}.find(letter) == std::string_view::npos)
      label += letter;
    else
      label += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
}

/// Where the brace that opens the fields is, or `npos`.
std::size_t start_of_fields(std::string_view label) {
  std::size_t brace = label.ends_with('}') ? label.rfind('{') : std::string_view::npos;
  return label.find('=', brace) == std::string_view::npos ? std::string_view::npos : brace;
}

/// The values of each name. A wrapper may add a name that its caller has used too.
using field_values = std::map<std::string_view, std::vector<std::string_view>>;

field_values fields_of(std::string_view label) {
  field_values fields;
  std::size_t brace = start_of_fields(label);
  if (brace == std::string_view::npos)
    return fields;
  std::string_view rest = label.substr(brace + 1, label.size() - brace - 2);
  while (!rest.empty()) {
    std::string_view field = rest.substr(0, rest.find(field_separator));
    fields[field.substr(0, field.find('='))].push_back(field);
    rest.remove_prefix(std::min(rest.size(), field.size() + field_separator.size()));
  }
  return fields;
}

} // namespace

checked_fields& checked_fields::add(std::string_view name, std::string_view value) {
  if (start_of_fields(label_) == std::string_view::npos) {
    label_ += label_.empty() ? "{" : " {";
  } else {
    label_.pop_back();
    label_ += field_separator;
  }
  append_escaped(label_, name);
  label_ += '=';
  append_escaped(label_, value);
  label_ += '}';
  return *this;
}

std::string checked_fields::text_of_real(double value) {
  return fmt::to_string(value);
}

std::string_view detail::without_fields(std::string_view label) {
  std::size_t brace = start_of_fields(label);
  if (brace == std::string_view::npos)
    return label;
  return label.substr(0, brace > 0 && label[brace - 1] == ' ' ? brace - 1 : brace);
}

std::vector<std::string> detail::label_differences(const std::vector<std::string_view>& labels) {
  auto varies = [](const auto& all, auto part) {
    return std::ranges::any_of(all, [&](auto& each) { return part(each) != part(all.front()); });
  };
  if (!varies(labels, std::identity{}))
    return {};
  // The fields of calls with different labels mean different things.
  if (varies(labels, without_fields))
    return {"label"};

  std::vector<field_values> fields;
  field_values known;
  for (std::string_view label : labels) {
    const field_values& own = fields.emplace_back(fields_of(label));
    known.insert(own.begin(), own.end());
  }
  std::vector<std::string> names;
  for (const auto& field : known) {
    auto values_in = [&](const field_values& each) {
      auto found = each.find(field.first);
      return found == each.end() ? field_values::mapped_type{} : found->second;
    };
    if (varies(fields, values_in))
      names.push_back(printable(field.first));
  }
  if (names.empty())
    names.emplace_back("order of fields");
  return names;
}

} // namespace actors
