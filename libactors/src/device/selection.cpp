#include "device/selection.hpp"

#include "actors/device.hpp"
#include "device/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

namespace actors {

namespace {

template <class Number>
std::optional<Number> whole_number(std::string_view text, int base) {
  Number number = 0;
  auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (failure != std::errc{} || end != text.data() + text.size())
    return std::nullopt;
  return number;
}

/// The fields of `[domain:]bus:device[.function]`. Tools differ in how they pad them.
std::optional<std::array<unsigned, 4>> pci_address(std::string_view text) {
  std::string full = fmt::format("{}{}{}$", std::ranges::count(text, ':') == 1 ? "0:" : "", text,
                                 text.find('.') == std::string_view::npos ? ".0" : "");
  std::array<unsigned, 4> fields{};
  std::string_view rest = full;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    std::size_t end = rest.find("::.$"[field]);
    std::optional<unsigned> number = whole_number<unsigned>(rest.substr(0, end), 16);
    if (end == std::string_view::npos || !number)
      return std::nullopt;
    fields[field] = *number;
    rest.remove_prefix(end + 1);
  }
  return fields;
}

bool matches(const std::string& selector, const detail::gpu_info& gpu) {
  // No host has hundreds of GPUs, so a longer number is part of a name, as in "4090".
  if (std::optional<int> index = whole_number<int>(selector, 10); index && selector.size() < 3)
    return *index == gpu.index;
  if (auto address = pci_address(selector))
    return address == pci_address(gpu.pci_bus_id);
  return detail::lower_case(gpu.name).find(detail::lower_case(selector)) != std::string::npos;
}

std::string listing(const detail::gpu_survey& survey) {
  std::string text;
  for (const detail::gpu_info& gpu : survey.gpus)
    text +=
        fmt::format("{}{} ({}, {})", text.empty() ? "" : ", ", gpu.index, gpu.name, gpu.pci_bus_id);
  return text;
}

} // namespace

device_choice device_choice::cpu() {
  device_choice choice;
  choice.kind_ = device_kind::cpu;
  return choice;
}

device_choice device_choice::cuda() {
  device_choice choice;
  choice.kind_ = device_kind::cuda;
  return choice;
}

device_choice device_choice::cuda(int index) {
  return parse(fmt::format("cuda:{}", index));
}

device_choice device_choice::parse(std::string_view text) {
  auto refusal = [text](std::string_view cause) {
    return usage_error{fmt::format("\"{}\" is not a device: {} (examples: auto, cpu, cuda, cuda:1, "
                                   "cuda:2,3, cuda:0000:3b:00.0, cuda:H100)",
                                   text, cause)};
  };
  std::size_t colon = text.find(':');
  bool has_list = colon != std::string_view::npos;
  std::string kind = detail::lower_case(detail::trimmed(text.substr(0, colon)));
  if (!has_list && (kind == "auto" || kind == "automatic"))
    return {};
  if (!has_list && kind == "cpu")
    return cpu();
  if (kind != "cuda" && kind != "gpu")
    throw refusal(has_list ? "only cuda takes a list" : "the kind is not known");
  device_choice choice = cuda();
  for (std::size_t start = colon; start != std::string_view::npos;) {
    std::size_t end = text.find(',', ++start);
    std::string_view selector = detail::trimmed(text.substr(start, end - start));
    if (selector.empty())
      throw refusal("its list has an empty entry");
    if (whole_number<int>(selector, 10).value_or(0) < 0)
      throw refusal("an index cannot be negative");
    choice.selectors_.emplace_back(selector);
    start = end;
  }
  return choice;
}

std::string device_choice::to_string() const {
  if (!kind_)
    return "auto";
  std::string text = kind_ == device_kind::cpu ? "cpu" : "cuda";
  for (const std::string& selector : selectors_) {
    text += &selector == selectors_.data() ? ':' : ',';
    text += selector;
  }
  return text;
}

std::vector<detail::gpu_info> detail::select_gpus(const device_choice& choice,
                                                  const gpu_survey& survey) {
  if (choice.kind() == device_kind::cpu)
    return {};
  if (choice.kind() && survey.gpus.empty())
    throw device_error{
        fmt::format("the device \"{}\" was asked for, but {}", choice.to_string(), survey.absence)};
  if (choice.selectors().empty())
    return survey.gpus;
  std::vector<gpu_info> selected;
  for (const std::string& selector : choice.selectors()) {
    std::size_t before = selected.size();
    for (const gpu_info& gpu : survey.gpus)
      if (matches(selector, gpu))
        selected.push_back(gpu);
    if (selected.size() == before)
      throw device_error{
          fmt::format("no GPU matches \"{}\"; this process sees {}", selector, listing(survey))};
  }
  return selected;
}

} // namespace actors
