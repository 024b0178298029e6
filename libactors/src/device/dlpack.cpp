#include "actors/dlpack.hpp"

#include "device/buffer_access.hpp"
#include "device/gpu.hpp"

#include <dlpack/dlpack.h>
#include <fmt/core.h>

namespace actors {

namespace {

using detail::buffer_access;

// Codes that are newer than some of the headers that this builds with.
constexpr std::uint8_t bool_code = 6;
constexpr std::uint8_t f8_e4m3_code = 10;
constexpr std::uint8_t f8_e5m2_code = 12;

std::uint8_t code_of(element_kind kind) {
  switch (kind) {
  case element_kind::boolean:
    return bool_code;
  case element_kind::bf16:
    return kDLBfloat;
  case element_kind::f8_e4m3:
    return f8_e4m3_code;
  case element_kind::f8_e5m2:
    return f8_e5m2_code;
  default:
    if (detail::is_integer(kind))
      return kind <= element_kind::i64 ? kDLInt : kDLUInt;
    return detail::is_complex(kind) ? kDLComplex : kDLFloat;
  }
}

DLDataType type_of(element_kind kind) {
  return {code_of(kind), static_cast<std::uint8_t>(8 * detail::facts_of(kind).size), 1};
}

element_kind kind_of(const DLDataType& type) {
  for (int number = 0; number < static_cast<int>(element_kind::opaque); ++number) {
    DLDataType known = type_of(static_cast<element_kind>(number));
    if (known.code == type.code && known.bits == type.bits && known.lanes == type.lanes)
      return static_cast<element_kind>(number);
  }
  throw usage_error{fmt::format("the DLPack type with code {}, {} bits and {} lanes is not known",
                                type.code, type.bits, type.lanes)};
}

DLDevice device_of(const buffer& data) {
  if (data.memory() == memory_kind::device)
    return {kDLCUDA, detail::locate(buffer_access::data(data)).gpu};
  return {data.memory() == memory_kind::pinned ? kDLCUDAHost : kDLCPU, 0};
}

memory_kind memory_of(const DLDevice& device) {
  switch (device.device_type) {
  case kDLCPU:
    return memory_kind::host;
  case kDLCUDAHost:
    return memory_kind::pinned;
  case kDLCUDA:
  case kDLCUDAManaged:
    return memory_kind::device;
  default:
    throw usage_error{fmt::format("the DLPack device type {} is neither the CPU nor CUDA",
                                  static_cast<int>(device.device_type))};
  }
}

buffer_shape shape_of(const DLTensor& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
    throw usage_error{"the DLPack tensor has no shape"};
  buffer_shape shape;
  for (std::int64_t length : std::span{tensor.shape, static_cast<std::size_t>(tensor.ndim)}) {
    if (length < 0)
      throw usage_error{fmt::format("the DLPack tensor has an axis of length {}", length)};
    shape.push_back(length);
  }
  return shape;
}

std::vector<std::int64_t> dense_strides(const buffer_shape& shape) {
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * static_cast<std::int64_t>(shape[axis]);
  return strides;
}

// The stride of an axis of length 1 is never used, and libraries put anything there.
void require_dense(const DLTensor& tensor, const buffer_shape& shape) {
  std::vector<std::int64_t> dense = dense_strides(shape);
  for (std::size_t axis = 0; tensor.strides != nullptr && axis < shape.size(); ++axis)
    if (shape[axis] > 1 && tensor.strides[axis] != dense[axis])
      throw usage_error{fmt::format("the DLPack tensor is not dense and row-major: axis {} has "
                                    "stride {} instead of {}; make it contiguous first",
                                    axis, tensor.strides[axis], dense[axis])};
}

struct lent_buffer {
  buffer data;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  DLManagedTensor tensor;
};

} // namespace

DLManagedTensor* to_dlpack(const buffer& data) {
  DLDevice device = device_of(data);
  auto* lent = new lent_buffer{
      data, {data.shape().begin(), data.shape().end()}, dense_strides(data.shape()), {}};
  DLTensor& tensor = lent->tensor.dl_tensor;
  tensor.data = buffer_access::data(data);
  tensor.device = device;
  tensor.ndim = static_cast<int>(lent->shape.size());
  tensor.dtype = type_of(data.type());
  tensor.shape = lent->shape.data();
  tensor.strides = lent->strides.data();
  lent->tensor.manager_ctx = lent;
  lent->tensor.deleter = [](DLManagedTensor* self) {
    delete static_cast<lent_buffer*>(self->manager_ctx);
  };
  return &lent->tensor;
}

buffer from_dlpack(DLManagedTensor* tensor, stream_handle stream) {
  if (tensor == nullptr)
    throw usage_error{"the DLPack tensor is null"};
  const DLTensor& given = tensor->dl_tensor;
  element_kind type = kind_of(given.dtype);
  memory_kind memory = memory_of(given.device);
  buffer_shape shape = shape_of(given);
  std::byte* start = nullptr;
  if (detail::bytes_in(type, shape) > 0) {
    require_dense(given, shape);
    if (given.data == nullptr)
      throw usage_error{"the DLPack tensor has elements but no data"};
    start = static_cast<std::byte*>(given.data) + given.byte_offset;
    std::size_t unit = detail::facts_of(type).size / (detail::is_complex(type) ? 2 : 1);
    if (reinterpret_cast<std::uintptr_t>(start) % unit != 0)
      throw usage_error{"the DLPack tensor's data is not aligned for its type"};
  }
  std::shared_ptr<void> owner{tensor, [](DLManagedTensor* taken) {
                                if (taken->deleter != nullptr)
                                  taken->deleter(taken);
                              }};
  return buffer_access::make(std::move(owner), start, type, std::move(shape), memory,
                             memory == memory_kind::device ? stream : nullptr);
}

} // namespace actors
