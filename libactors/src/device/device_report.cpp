// The two forms of a device context's report. Neither takes the GPU.

#include "actors/device.hpp"
#include "device/buffer_access.hpp"
#include "device/device_state.hpp"
#include "device/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace actors {

namespace {

using detail::size_text;
using json = nlohmann::ordered_json;

constexpr int report_version = 1;

std::string account_text(detail::device_state& state, memory_kind where) {
  const detail::budget_share& share = state.account(where).share();
  memory_usage usage = state.account(where).usage();
  return fmt::format("{} memory: {} in use, peak {}, limit {}\n"
                     "  budget {}, with {} of {} available, among {} rank{}\n",
                     detail::name_of(where), size_text(usage.used), size_text(usage.peak),
                     size_text(usage.limit), share.whole.to_string(),
                     size_text(share.memory.available), size_text(share.memory.total),
                     share.sharers, share.sharers == 1 ? "" : "s");
}

json account_json(detail::device_state& state, memory_kind where) {
  const detail::budget_share& share = state.account(where).share();
  memory_usage usage = state.account(where).usage();
  json account;
  account["budget"] = share.whole.to_string();
  account["total"] = share.memory.total;
  account["available"] = share.memory.available;
  account["ranks"] = share.sharers;
  account["limit"] = usage.limit;
  account["used"] = usage.used;
  account["peak"] = usage.peak;
  account["cached"] = state.cached(where);
  return account;
}

json plan_json(const detail::recorded_plan& made) {
  json plan;
  plan["name"] = made.work.name;
  plan["memory"] = detail::name_of(made.where);
  plan["items"] = made.work.items;
  plan["bytes_per_item"] = made.work.bytes_per_item;
  plan["fixed_bytes"] = made.work.fixed_bytes;
  plan["room"] = made.room;
  plan["chunk_items"] = made.plan.chunk_items;
  plan["chunks"] = made.plan.chunks;
  plan["bytes"] = made.plan.bytes;
  return plan;
}

} // namespace

std::string device_context::report() const {
  const detail::gpu_info* gpu = state_->chosen();
  std::string text = fmt::format(
      "device: {}, {}\nprecision: {}\nthreads: {}\n",
      gpu == nullptr ? "CPU"
                     : fmt::format("GPU {} ({}, {})", gpu->index, gpu->name, gpu->pci_bus_id),
      state_->host().reason(), detail::facts_of(precision()).name, threads());
  text += account_text(*state_, memory_kind::host);
  if (state_->has_gpu())
    text += account_text(*state_, memory_kind::device);
  else if (gpu != nullptr)
    text += "device memory: the GPU has not been used\n";
  for (const std::string& reason : state_->staging_reasons())
    text += fmt::format("calls were staged through the host, because {}\n", reason);
  for (const detail::recorded_plan& made : state_->plans())
    text +=
        fmt::format("plan \"{}\": {} items in {} chunk{} of {}, taking {} of the {} of {} "
                    "memory left\n",
                    made.work.name, made.work.items, made.plan.chunks,
                    made.plan.chunks == 1 ? "" : "s", made.plan.chunk_items,
                    size_text(made.plan.bytes), size_text(made.room), detail::name_of(made.where));
  return text;
}

std::string device_context::report_json() const {
  const detail::gpu_info* gpu = state_->chosen();
  json report;
  report["version"] = report_version;
  json& device = report["device"];
  device["kind"] = gpu == nullptr ? "cpu" : "cuda";
  device["name"] = name();
  device["reason"] = state_->host().reason();
  if (gpu != nullptr) {
    device["index"] = gpu->index;
    device["pci_bus_id"] = gpu->pci_bus_id;
  }
  report["precision"] = detail::facts_of(precision()).name;
  report["threads"] = threads();
  report["host_memory"] = account_json(*state_, memory_kind::host);
  report["device_memory"] = state_->has_gpu() ? account_json(*state_, memory_kind::device) : json{};
  for (const std::string& reason : state_->staging_reasons())
    report["staged_because"].push_back(reason);
  report["plans"] = json::array();
  for (const detail::recorded_plan& made : state_->plans())
    report["plans"].push_back(plan_json(made));
  return report.dump(2, ' ', false, json::error_handler_t::replace);
}

} // namespace actors
