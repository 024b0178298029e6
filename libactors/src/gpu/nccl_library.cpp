#include "gpu/nccl_library.hpp"

#include "gpu/nccl_api.hpp"

#include <bit>

namespace actors::detail {

namespace {

ncclDataType_t nccl_type(element_kind kind) {
  switch (kind) {
  case element_kind::i8:
    return ncclInt8;
  case element_kind::i32:
    return ncclInt32;
  case element_kind::i64:
    return ncclInt64;
  case element_kind::u32:
    return ncclUint32;
  case element_kind::u64:
    return ncclUint64;
  case element_kind::f16:
    return ncclFloat16;
  case element_kind::bf16:
    return ncclBfloat16;
  case element_kind::f32:
    return ncclFloat32;
  case element_kind::f64:
    return ncclFloat64;
  default:
    return ncclUint8;
  }
}

ncclRedOp_t nccl_operator(reduce_op op) {
  switch (op) {
  case reduce_op::prod:
    return ncclProd;
  case reduce_op::min:
    return ncclMin;
  case reduce_op::max:
    return ncclMax;
  case reduce_op::avg:
    return ncclAvg;
  default:
    return ncclSum;
  }
}

class loaded_nccl final : public nccl_library {
public:
  int version() const override { return api_.version; }

  nccl_id make_id() const override {
    ncclUniqueId id;
    api_.check(api_.ncclGetUniqueId(&id), "ncclGetUniqueId");
    return std::bit_cast<nccl_id>(id);
  }

  // Within a group NCCL gives the handle at once, and waits for the other ranks at the group's end.
  void start(const nccl_id& id, int size, int rank,
             const std::function<void(nccl_comm)>& on_handle) const override {
    api_.group([&] {
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      ncclComm_t made = nullptr;
      api_.check(
          api_.ncclCommInitRankConfig(&made, size, std::bit_cast<ncclUniqueId>(id), rank, &config),
          "ncclCommInitRankConfig");
      on_handle(made);
    });
  }

  void launch(nccl_comm comm, std::span<const nccl_call> calls,
              stream_handle stream) const override {
    if (calls.size() == 1) {
      issue(comm, calls.front(), stream);
      return;
    }
    api_.group([&] {
      for (const nccl_call& each : calls)
        issue(comm, each, stream);
    });
  }

  bool is_busy(nccl_comm comm) const override { return api_.is_busy(comm); }

  void finalize(nccl_comm comm) const override {
    api_.check(api_.ncclCommFinalize(comm), "ncclCommFinalize");
  }

  void destroy(nccl_comm comm) const override { api_.ncclCommDestroy(comm); }

  void abort(const std::function<nccl_comm()>& next) const override {
    api_.ncclGroupStart();
    while (nccl_comm comm = next())
      api_.ncclCommAbort(comm);
    api_.ncclGroupEnd();
  }

private:
  void issue(nccl_comm comm, const nccl_call& call, stream_handle stream) const {
    auto [what, in, out, count, peer, kind, builtin] = call;
    ncclDataType_t type = nccl_type(kind);
    ncclRedOp_t op = nccl_operator(builtin);
    switch (what) {
    case operation::broadcast:
      return api_.check(api_.ncclBroadcast(in, out, count, type, peer, comm, stream),
                        "ncclBroadcast");
    case operation::reduce:
      return api_.check(api_.ncclReduce(in, out, count, type, op, peer, comm, stream),
                        "ncclReduce");
    case operation::all_reduce:
      return api_.check(api_.ncclAllReduce(in, out, count, type, op, comm, stream),
                        "ncclAllReduce");
    case operation::all_gather:
      return api_.check(api_.ncclAllGather(in, out, count, type, comm, stream), "ncclAllGather");
    case operation::reduce_scatter:
      return api_.check(api_.ncclReduceScatter(in, out, count, type, op, comm, stream),
                        "ncclReduceScatter");
    case operation::send:
      return api_.check(api_.ncclSend(in, count, type, peer, comm, stream), "ncclSend");
    default:
      return api_.check(api_.ncclRecv(out, count, type, peer, comm, stream), "ncclRecv");
    }
  }

  nccl_api api_ = nccl_api::load();
};

} // namespace

std::unique_ptr<const nccl_library> load_nccl() {
  return std::make_unique<loaded_nccl>();
}

} // namespace actors::detail
