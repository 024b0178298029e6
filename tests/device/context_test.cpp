// Device contexts on simulated GPUs.

#include "actors/device.hpp"
#include "actors/dlpack.hpp"
#include "device/checks.hpp"
#include "device/device_state.hpp"
#include "simulator/simulator.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <dlpack/dlpack.h>

#include <cmath>
#include <numeric>

using namespace actors;

namespace {

std::shared_ptr<detail::machine> machine_with(detail::device_settings settings = {}) {
  return std::make_shared<detail::machine>(std::move(settings));
}

device_context context_of(std::shared_ptr<detail::machine> machine, int local_rank = 0) {
  return device_context{std::make_shared<detail::device_state>(std::move(machine), local_rank)};
}

template <class Ours, class Theirs>
int disagreements_with_cuda() {
  int count = 0;
  for (unsigned bits = 0; bits < 256; ++bits) {
    auto ours = static_cast<float>(std::bit_cast<Ours>(static_cast<std::uint8_t>(bits)));
    auto theirs = static_cast<float>(std::bit_cast<Theirs>(static_cast<std::uint8_t>(bits)));
    count += ours == theirs || (std::isnan(ours) && std::isnan(theirs)) ? 0 : 1;
  }
  // Every tie is a multiple of 2^16, so this meets each with its two neighbours.
  for (std::uint32_t high = 0; high < 0x10000; ++high) {
    for (std::uint32_t low : {0U, 1U, 0xffffU}) {
      auto value = std::bit_cast<float>(high << 16U | low);
      count += Ours{value}.bits == std::bit_cast<std::uint8_t>(Theirs{value}) ? 0 : 1;
    }
  }
  return count;
}

} // namespace

static_assert(detail::type_of<__half>.id == detail::type_of<f16>.id);
static_assert(detail::type_of<__nv_bfloat16>.id == detail::type_of<bf16>.id);
static_assert(detail::type_of<__nv_fp8_e5m2>.id == detail::type_of<f8_e5m2>.id);
static_assert(std::is_same_v<stream_handle, cudaStream_t>);

TEST_CASE("the 8-bit floats convert as CUDA's own do") {
  CHECK(disagreements_with_cuda<f8_e4m3, __nv_fp8_e4m3>() == 0);
  CHECK(disagreements_with_cuda<f8_e5m2, __nv_fp8_e5m2>() == 0);
}

TEST_CASE("without a GPU the automatic choice is the CPU, and asking for CUDA is an error") {
  std::vector<std::pair<cudaError_t, std::string>> cases{
      {cudaErrorInsufficientDriver, "no CUDA driver is installed"},
      {cudaErrorStubLibrary, "the CUDA driver on the library path is only a stub"},
      {cudaErrorNoDevice, "the CUDA driver sees no GPU"},
      {cudaErrorSystemDriverMismatch, "CUDA could not start"}};
  for (const auto& each : cases) {
    simulator::gpus gpus{{.driver = each.first}};
    device_context device = context_of(machine_with());
    CHECK(device.kind() == device_kind::cpu);
    CHECK_HAS(device.report(), "device: CPU, chosen automatically, because " + each.second);
    CHECK_REFUSED(device_error, context_of(machine_with({device_choice::cuda()})).kind(),
                  "\"cuda\" was asked for, but " + each.second);
  }
}

TEST_CASE("GPUs are dealt by local rank, and taken on first use") {
  simulator::gpus gpus{{.gpus = 2, .gpu_bytes = 3000}};
  auto machine = machine_with({.local_ranks = 5});
  device_context first = context_of(machine, 0);
  device_context late = context_of(machine, 4);
  device_context odd = context_of(machine, 3);
  CHECK(odd.index() == 1);
  CHECK(odd.name() == "Simulated Odd H100");
  CHECK_HAS(odd.report(), "GPU 1 (Simulated Odd H100, 0000:3b:00.0), chosen automatically");
  CHECK(odd.allocate<float>({4}, memory_kind::host).size() == 4);
  CHECK(!gpus.has_context(0));
  CHECK(!gpus.has_context(1));

  buffer held = first.allocate<std::uint8_t>({512});
  CHECK(first.usage().limit == 800);
  CHECK(late.usage().limit == 800);
  CHECK(odd.usage().limit == 1200);
  CHECK_HAS(first.report(), "device memory: 512 B in use, peak 512 B, limit 800 B");
}

TEST_CASE("data survives copies between all kinds of memory") {
  simulator::gpus gpus;
  device_context device = context_of(machine_with(), 1);
  for (std::size_t count : {0, 1, 262'144, 700'001}) {
    std::vector<std::uint32_t> values(count);
    std::iota(values.begin(), values.end(), 5);
    for (memory_kind from : {memory_kind::host, memory_kind::pinned, memory_kind::device}) {
      for (memory_kind to : {memory_kind::host, memory_kind::pinned, memory_kind::device}) {
        buffer copied = device.clone(device.from_host(values, from), to);
        CHECK(copied.memory() == to);
        CHECK(device.to_host<std::uint32_t>(copied) == values);
      }
    }
  }
  std::complex<double> value{1.5, -2};
  CHECK(device.to_host<std::complex<double>>(device.full({37}, value)) == std::vector(37, value));
  CHECK(__half2float(device.to_host<__half>(device.scalar(f16{0.25F}))[0]) == 0.25F);
}

TEST_CASE("a copy between two streams is ordered on both") {
  simulator::gpus gpus;
  device_context device = context_of(machine_with());
  buffer target = device.full({8}, 0);
  device.order(device.stream(1), device.stream(0));
  buffer elsewhere = buffer::view(target.device<int>().on(device.stream(1)));
  device.copy(device.full({8}, 7), elsewhere);
  buffer reuses_the_source = device.full({8}, 9);
  CHECK(device.to_host<int>(elsewhere) == std::vector(8, 7));
}

TEST_CASE("memory on the wrong side or the wrong GPU is refused") {
  simulator::gpus gpus;
  auto machine = machine_with();
  device_context device = context_of(machine, 0);
  device_context other = context_of(machine, 1);
  buffer here = device.allocate<float>({4});
  std::vector<float> host(4);
  CHECK_REFUSED(usage_error, here.host<float>(),
                "in device memory cannot be accessed from the host");
  CHECK_REFUSED(usage_error, other.to_host<float>(here), "on GPU 0, but this rank's GPU is 1");
  CHECK_REFUSED(usage_error, device.clone(buffer::view(device_span{host.data(), 4})),
                "host memory was passed as device memory");
  CHECK_REFUSED(usage_error, device.from_host(std::span{here.device<float>().data(), 4}),
                "a device pointer was passed as host memory");
  CHECK_REFUSED(usage_error, device.copy(here.slice(0, 3), here.slice(1, 3)), "overlap");
  CHECK_REFUSED(usage_error, device.synchronize(other.stream()),
                "does not belong to this rank's GPU");
  CHECK_THROWS_AS(here.device<float>().subspan(3, 2), usage_error);
}

TEST_CASE("a pool reuses its blocks, and frees them only to stay within the budget") {
  simulator::gpus gpus;
  device_context device = context_of(machine_with({.device_memory = budget::bytes(10'000)}));
  for (int round = 0; round < 100; ++round)
    device.full({1000}, round);
  CHECK(gpus.calls("cudaMalloc") == 1);
  CHECK(gpus.calls("cudaFree") == 0);
  buffer large = device.allocate<std::uint8_t>({9000});
  CHECK(gpus.calls("cudaFree") == 1);
  CHECK_REFUSED(memory_error, device.allocate<std::uint8_t>({1001}), "the option device_memory is");
  buffer pinned = device.allocate<std::uint8_t>({50'000}, memory_kind::pinned);
  CHECK(device.usage(memory_kind::host).used == 50'000);
}

TEST_CASE("a GPU that is full before the budget is gives up its cache, and then says so") {
  simulator::gpus gpus{{.gpu_bytes = 4096}};
  device_context device = context_of(machine_with({.device_memory = budget::parse("1 GiB")}));
  device.allocate<std::uint8_t>({2048});
  buffer most = device.allocate<std::uint8_t>({3072});
  CHECK_REFUSED(memory_error, device.allocate<std::uint8_t>({2048}),
                "out of device memory: a buffer needs 2 KiB, and although only 3 KiB");
  CHECK(device.usage().peak == 3072);
}

TEST_CASE("a device buffer outlives its context, and crosses DLPack with its GPU") {
  simulator::gpus gpus;
  DLManagedTensor* lent = to_dlpack(context_of(machine_with(), 1).full({3}, 2.0));
  CHECK(lent->dl_tensor.device.device_type == kDLCUDA);
  CHECK(lent->dl_tensor.device.device_id == 1);
  CHECK(gpus.calls("cudaFree") == 0);
  CHECK(from_dlpack(lent).memory() == memory_kind::device);
  CHECK(gpus.calls("cudaFree") == 1);
}

TEST_CASE("a fault of the GPU is thrown from the wait, by name") {
  simulator::gpus gpus;
  device_context device = context_of(machine_with());
  buffer data = device.full({4}, 1);
  gpus.fault(0);
  CHECK_REFUSED(device_error, device.synchronize(), "cudaErrorIllegalAddress");
}
