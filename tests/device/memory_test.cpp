// Budgets, buffers and contexts on the CPU. None of this needs the CUDA toolkit.

#include "actors/device.hpp"
#include "actors/dlpack.hpp"
#include "device/checks.hpp"
#include "device/cores.hpp"
#include "device/device_state.hpp"
#include "device/host_memory.hpp"
#include "device/selection.hpp"
#include "support/program.hpp"

#include <dlpack/dlpack.h>
#include <nlohmann/json.hpp>

#include <numeric>

using namespace actors;

namespace {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;
constexpr std::uint64_t gib = kib * mib;

device_context cpu_context(budget host = budget::bytes(mib), int local_ranks = 1) {
  auto machine = std::make_shared<detail::machine>(detail::device_settings{
      .device = device_choice::cpu(), .host_memory = host, .local_ranks = local_ranks});
  return device_context{std::make_shared<detail::device_state>(machine, 0)};
}

/// A file tree with the kernel's memory files in it.
struct fake_root {
  support::scratch_folder folder;

  fake_root() {
    write("proc/meminfo", "MemTotal: 16777216 kB\nMemFree: 1 kB\nMemAvailable: 8388608 kB\n");
  }

  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path{folder.path(name)}.parent_path());
    folder.write(name, content);
  }

  detail::memory_amount measure() const { return detail::measure_host_memory(folder.path("")); }
};

std::vector<int> selected(const char* text) {
  detail::gpu_survey survey{{{0, "NVIDIA H100 PCIe", "0000:17:00.0", 0, ""},
                             {1, "NVIDIA GeForce RTX 4090", "0000:3b:00.0", 0, ""},
                             {2, "NVIDIA H100 PCIe", "0001:3b:00.0", 0, ""}},
                            ""};
  std::vector<int> indices;
  for (const detail::gpu_info& gpu : detail::select_gpus(device_choice::parse(text), survey))
    indices.push_back(gpu.index);
  return indices;
}

} // namespace

TEST_CASE("a budget is read as people type it") {
  std::vector<std::pair<const char*, std::uint64_t>> cases{{"8GiB", 8 * gib},
                                                           {"512 MB", 512'000'000},
                                                           {"64kib", 64 * kib},
                                                           {"2G", 2 * gib},
                                                           {"4Gi", 4 * gib},
                                                           {"1.5 GiB", 1536 * mib},
                                                           {"1,5 GiB", 1536 * mib},
                                                           {"0,125 KiB", 128},
                                                           {"8.1 gb", 8'100'000'000},
                                                           {"4096", 4096},
                                                           {"100 bytes", 100},
                                                           {"1,048,576", mib},
                                                           {"1.048.576 B", mib},
                                                           {"1 048 576", mib},
                                                           {"1_000_000", 1'000'000},
                                                           {"1e9", 1'000'000'000},
                                                           {" 2\u00a0TiB\r\n", 2048 * gib},
                                                           {"50%", 500},
                                                           {"12.5 % of total", 125},
                                                           {"50% of available", 200},
                                                           {"25% Free", 100},
                                                           {"AUTO", 320},
                                                           {"18446744073709551615", UINT64_MAX}};
  for (auto [text, bytes] : cases) {
    INFO(std::string{text});
    budget parsed = budget::parse(text);
    CHECK(parsed.resolve(1000, 400) == bytes);
    CHECK(budget::parse(parsed.to_string()) == parsed);
  }
}

TEST_CASE("a budget that makes no sense is refused with the cause") {
  std::vector<std::pair<const char*, const char*>> cases{
      {"", "positive number"},         {"lots", "positive number"},
      {"-1GiB", "positive number"},    {"nan", "positive number"},
      {"1.2.3 GB", "positive number"}, {"8 GiG", "\"gig\" is not a unit"},
      {"0", "at least one byte"},      {"0.5", "needs a unit"},
      {"150%", "at most 100%"},        {"0%", "above 0%"},
      {"50% of mine", "of available"}, {"1,024 MB", "thousands or decimals"},
      {"99999999 PiB", "64 bits"}};
  for (const auto& each : cases)
    CHECK_REFUSED(usage_error, budget::parse(each.first), each.second);
  CHECK_REFUSED(usage_error, budget::parse("8 GiG"), "\"8 GiG\" is not a memory budget");
}

TEST_CASE("host memory is the least that the machine and its control groups allow") {
  fake_root root;
  SUBCASE("with no groups") {
    CHECK(root.measure().total == 16 * gib);
    CHECK(root.measure().available == 8 * gib);
  }
  SUBCASE("with a limit on a parent, and page cache that can be given up") {
    root.write("proc/self/cgroup", "0::/job/step\n");
    root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
    root.write("sys/fs/cgroup/job/memory.max", "1000\n");
    root.write("sys/fs/cgroup/job/memory.current", "700\n");
    root.write("sys/fs/cgroup/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
    CHECK(root.measure().total == 1000);
    CHECK(root.measure().available == 600);
  }
  SUBCASE("in a version 1 container that sees only its own group") {
    root.write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "2600\n");
    root.write("sys/fs/cgroup/memory/memory.stat", "inactive_file 9\ntotal_inactive_file 1100\n");
    CHECK(root.measure().total == 2000);
    CHECK(root.measure().available == 500);
  }
}

TEST_CASE("the quota of cores is the least of the control groups', rounded up") {
  fake_root root;
  auto quota = [&] { return detail::core_quota(root.folder.path("")).value_or(0); };
  CHECK(quota() == 0);
  SUBCASE("in version 2") {
    root.write("proc/self/cgroup", "0::/job/step\n");
    root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    CHECK(quota() == 0);
    root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    CHECK(quota() == 3);
    root.write("sys/fs/cgroup/job/step/cpu.max", "400000 50000\n");
    CHECK(quota() == 3);
    root.write("sys/fs/cgroup/job/step/cpu.max", "1000 100000\n");
    CHECK(quota() == 1);
  }
  SUBCASE("in a version 1 container that sees only its own group") {
    root.write("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/abc\n0::/\n");
    root.write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
    root.write("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    CHECK(quota() == 0);
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    CHECK(quota() == 2);
  }
}

TEST_CASE("GPUs are chosen by index, bus id or name") {
  CHECK(selected("auto") == std::vector{0, 1, 2});
  CHECK(selected(" CUDA ") == std::vector{0, 1, 2});
  CHECK(selected("cpu").empty());
  CHECK(selected("cuda:2, 0") == std::vector{2, 0});
  CHECK(selected("cuda:00000000:3B:00.0") == std::vector{1});
  CHECK(selected("gpu:17:00") == std::vector{0});
  CHECK(selected("cuda:h100") == std::vector{0, 2});
  CHECK(selected("cuda:4090") == std::vector{1});
  CHECK_REFUSED(device_error, selected("cuda:3"),
                "no GPU matches \"3\"; this process sees 0 (NVIDIA");
  CHECK_REFUSED(usage_error, selected("tpu"), "\"tpu\" is not a device");
  CHECK_REFUSED(usage_error, selected("cuda:0,"), "empty entry");
  CHECK_REFUSED(usage_error, device_choice::cuda(-1), "negative");
  CHECK(device_choice::parse("GPU: 1,H100").to_string() == "cuda:1,H100");
}

TEST_CASE("the ranks of a host share its budget, and a refusal gives need, use and limit") {
  device_context device = cpu_context(budget::bytes(4 * kib), 4);
  {
    buffer first = device.allocate<double>({100});
    buffer part = first.slice(0, 1);
    first = {};
    CHECK(device.usage().used == 800);
    try {
      device.allocate<std::uint8_t>({225});
      FAIL("the budget was passed");
    } catch (const memory_error& refusal) {
      CHECK(refusal.need() == 225);
      CHECK(refusal.usage().used == 800);
      CHECK(refusal.usage().limit == 1024);
      CHECK_HAS(refusal.what(),
                "needs 225 B of host memory, but 800 B of this rank's limit of 1 KiB");
    }
    CHECK(device.allocate<std::uint8_t>({224}).size() == 224);
  }
  CHECK(device.usage().used == 0);
  CHECK(device.usage().peak == 1024);
}

TEST_CASE("a plan has the fewest chunks that fit, as even as can be") {
  device_context device = cpu_context(budget::bytes(1000));
  buffer held = device.allocate<std::uint8_t>({100});
  chunk_plan plan = device.plan({"events", 250, 8, 100});
  CHECK(plan.chunks == 3);
  CHECK(plan.chunk_items == 84);
  CHECK(plan.bytes == 772);
  CHECK(device.plan({"exact", 100, 8, 100}).chunks == 1);
  CHECK(device.plan({"none", 0, 8000, 0}).chunks == 0);
  CHECK(device.plan({"free", 7, 0, 0}).chunk_items == 7);
  CHECK_REFUSED(memory_error, device.plan({"huge", 2, 801, 100}), "chunk of \"huge\" needs 901 B");
  CHECK_THROWS_AS(device.plan({"wraps", 2, UINT64_MAX, 2}), memory_error);
  CHECK_HAS(device.report(), "plan \"events\": 250 items in 3 chunks of 84");
}

TEST_CASE("the JSON report keeps the keys of version 1") {
  device_context device = cpu_context(budget::bytes(2000), 2);
  buffer held = device.allocate<float>({25});
  device.plan({"events", 1, 8, 100});
  device.plan({"events", 250, 8, 100});
  auto report = nlohmann::json::parse(device.report_json());
  auto sample = nlohmann::json::parse(
      support::read_file(ACTORS_TEST_SOURCE_DIR "/tests/device/samples/device-report-v1.json"));
  for (const char* measured : {"total", "available"}) {
    CHECK(report["host_memory"][measured] > 0);
    report["host_memory"][measured] = sample["host_memory"][measured];
  }
  CHECK(report == sample);
}

TEST_CASE("a buffer has a shape, and its slices share its memory") {
  device_context device = cpu_context();
  buffer grid = device.full({3, 2}, 1.5F);
  grid.slice(1, 1).host<float>()[1] = 7;
  CHECK(device.to_host<float>(grid) == std::vector<float>{1.5, 1.5, 1.5, 7, 1.5, 1.5});
  CHECK(grid.slice(1, 2).shape() == buffer_shape{2, 2});
  CHECK(grid.slice(3, 0).size() == 0);
  CHECK(grid.reshape({6}).host<const float>()[3] == 7);
  CHECK(device.scalar(std::int64_t{4}).shape().empty());
  CHECK(device.scalar(4LL).host<std::int64_t>()[0] == 4);
  CHECK(device.allocate<bool>({4, 0}).size_bytes() == 0);
  CHECK(device.allocate<float>({1}, memory_kind::pinned).memory() == memory_kind::host);

  std::vector<f8_e4m3> foreign(6);
  device.copy(device.full({6}, f8_e4m3{-2.5F}), buffer::view(std::span{foreign}));
  CHECK(static_cast<float>(foreign[5]) == -2.5F);
}

TEST_CASE("misuse of a buffer is named") {
  device_context device = cpu_context();
  buffer grid = device.allocate<float>({3, 2});
  CHECK_REFUSED(usage_error, grid.host<double>(),
                "f32[3, 2] in host memory cannot be accessed as f64");
  CHECK_REFUSED(usage_error, grid.device<float>(), "cannot be accessed from the device");
  CHECK_REFUSED(usage_error, grid.slice(2, 2), "has no slice of 2 from 2");
  CHECK_REFUSED(usage_error, grid.slice(1, SIZE_MAX), "has no slice");
  CHECK_REFUSED(usage_error, grid.reshape({5}), "cannot take the shape [5]");
  CHECK_REFUSED(usage_error, device.copy(grid, grid.slice(0, 1)), "to f32[1, 2]");
  CHECK_REFUSED(usage_error, device.allocate<float>({SIZE_MAX / 2, 4}), "too large");
  CHECK_REFUSED(usage_error, device.allocate(element_kind::opaque, {1}), "opaque");
  CHECK_REFUSED(device_error, device.allocate<float>({1}, memory_kind::device),
                "this rank has no GPU: its device is the CPU, asked for as \"cpu\"");
}

TEST_CASE("every type survives DLPack, and the memory lasts until the deleter runs") {
  device_context device = cpu_context();
  for (int number = 0; number < static_cast<int>(element_kind::opaque); ++number) {
    auto kind = static_cast<element_kind>(number);
    buffer back = from_dlpack(to_dlpack(device.allocate(kind, {2, 3})));
    CHECK(back.type() == kind);
    CHECK(back.shape() == buffer_shape{2, 3});
    CHECK(device.usage().used == back.size_bytes());
  }
  DLManagedTensor* lent = to_dlpack(device.full({4, 3}, bf16{2}).slice(1, 2));
  const DLTensor& tensor = lent->dl_tensor;
  CHECK(tensor.device.device_type == kDLCPU);
  CHECK((tensor.dtype.code == kDLBfloat && tensor.dtype.bits == 16 && tensor.ndim == 2));
  CHECK((tensor.shape[0] == 2 && tensor.strides[0] == 3 && tensor.strides[1] == 1));
  CHECK(static_cast<std::uint16_t*>(tensor.data)[5] == 0x4000);
  lent->deleter(lent);
  CHECK(device.usage().used == 0);
}

TEST_CASE("a foreign DLPack tensor is taken over only if it is dense") {
  std::array<std::int32_t, 7> values{};
  std::iota(values.begin(), values.end(), 0);
  std::array<std::int64_t, 3> shape{2, 1, 3};
  std::array<std::int64_t, 3> strides{3, 99, 1};
  int deleted = 0;
  DLManagedTensor tensor{
      {values.data(), {kDLCPU, 0}, 3, {kDLInt, 32, 1}, shape.data(), strides.data(), 4},
      &deleted,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  CHECK(from_dlpack(&tensor).slice(1, 1).host<int>()[0] == 4);
  CHECK(deleted == 1);
  strides = {1, 1, 2};
  CHECK_REFUSED(usage_error, from_dlpack(&tensor), "axis 0 has stride 1 instead of 3");
  tensor.dl_tensor.strides = nullptr;
  tensor.dl_tensor.byte_offset = 1;
  CHECK_REFUSED(usage_error, from_dlpack(&tensor), "not aligned");
  tensor.dl_tensor.device.device_type = kDLVulkan;
  CHECK_REFUSED(usage_error, from_dlpack(&tensor), "neither the CPU nor CUDA");
  tensor.dl_tensor.dtype.lanes = 4;
  CHECK_REFUSED(usage_error, from_dlpack(&tensor), "4 lanes");
  CHECK(deleted == 1);
}
