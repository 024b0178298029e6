"""What the ranks of each test do. Run as a script, it is the server of jobs.py."""

import atexit
import contextlib
import ctypes
import datetime
import functools
import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import jobs
import torch
import torch._dynamo
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.distributed.checkpoint as checkpoint
from torch import nn, ones, zeros
from torch.distributed import destroy_process_group, init_process_group
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

import libactors

rank = size = None


def initialise(backend="gloo", store="store", **options):
    options = {"rank": rank, "world_size": size} | options
    init_process_group(backend, init_method=f"file://{os.path.abspath(store)}", **options)


def start():
    libactors.check()
    initialise()


def until(condition):
    while not condition():
        time.sleep(0.01)


def network():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 5))


def parallel_network(kind):
    model = network()
    if kind == "ddp":
        return DistributedDataParallel(model)
    if kind == "fsdp":
        mesh = init_device_mesh("cpu", (size,))
    else:
        both = init_device_mesh("cpu", (2, size // 2), mesh_dim_names=("dp", "tp"))
        parallelize_module(model, both["tp"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
        mesh = both["dp"]
    fully_shard(model[0], mesh=mesh)
    return fully_shard(model, mesh=mesh)


def step(model):
    loss = model(ones(2, 4) * (rank // 2 + 1)).sum()  # @forward
    loss.backward()  # @backward
    return loss.detach()


# Training, intact or with one mistake on rank 1.


def train(kind, mistake=None, is_checked=True):
    if is_checked:
        libactors.check()
    initialise()
    model = parallel_network(kind)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    is_wrong = rank == 1
    for batch in range(2 if is_wrong and mistake in ("returns", "destroys") else 3):
        if is_wrong and mistake == "skips a step" and batch == 2:
            break
        loss = step(model)
        optimiser.step()
        if is_wrong and mistake == "logs" and batch == 1:
            dist.all_reduce(loss)  # @log
    if mistake == "skips a step":
        dist.barrier()
    if not mistake:
        print(f"rank {rank} has the loss {loss.item()!r}")
    if mistake != "returns":
        destroy_process_group()


def other_model(kind, what):
    start()
    width = 9 if rank == 1 and what == "width" else 6
    model = nn.Linear(4, width, dtype=torch.float64 if rank == 1 and what == "dtype" else None)
    if kind == "ddp":
        model = DistributedDataParallel(model)  # @wrap
    else:
        fully_shard(model, mesh=init_device_mesh("cpu", (size,)))
    model(ones(4, dtype=next(model.parameters()).dtype))  # @first_forward


def layers_in_another_order():
    start()
    mesh = init_device_mesh("cpu", (size,))
    layers = [fully_shard(nn.Linear(3, width), mesh=mesh) for width in (3, 6)]
    for layer in reversed(layers) if rank == 1 else layers:
        layer(ones(3))  # @layer


def call_without_frames():
    """As on a GPU, the call comes from a thread with no Python frame, during backward()."""
    start()
    libc = ctypes.CDLL(None)
    call = functools.partial(dist.group.WORLD.allreduce, zeros(2 if rank == 1 else 1))
    body = ctypes.CFUNCTYPE(None)(call)
    thread = ctypes.pointer(ctypes.c_ulong())
    launch = functools.partial(libc.pthread_create, thread, None, body, None)
    loss = ones(1, requires_grad=True).sum()
    # These hooks have no frames either. Each is next(iterator, gradient).
    for function in (launch, libc.pause):
        loss.register_hook(functools.partial(next, iter(function, 0)))
    loss.backward()  # @frameless


# One call that differs on rank 1.


def differs(what):
    start()
    odd = rank == 1
    dist.barrier()  # @in_step
    match what:
        case "operation":
            dist.barrier() if odd else dist.all_reduce(zeros(1))  # @operation
        case "dtype":
            dist.all_reduce(zeros(4, dtype=torch.int32 if odd else torch.float32))  # @dtype
        case "count":
            dist.all_reduce(zeros(409_598 if odd else 409_600))
        case "shape":
            for is_wrong in (False, False, odd):
                dist.all_reduce(zeros((3, 2) if is_wrong else (2, 3)))
        case "keys":
            for shape in [(2, 8), (4, 4)][:: -1 if odd else 1]:
                dist.all_reduce(zeros(shape), async_op=True)
        case "op":
            for is_wrong in (False, False, odd):
                dist.all_reduce(zeros(1), dist.ReduceOp.MAX if is_wrong else dist.ReduceOp.SUM)
        case "root":
            group = dist.new_group([3, 2, 1], sort_ranks=False, group_desc="trio")
            if rank:
                dist.broadcast(zeros(1), 2 if odd else 3, group)
        case "all_gather":
            dist.all_gather([zeros(1 + odd) for _ in range(size)], zeros(1 + odd))
        case "scatter":
            dist.scatter(zeros(1 + odd), None if rank else [zeros(1)] * size)
        case "uneven":
            counts = [1, 2, 4 if odd else 3]
            dist.reduce_scatter(zeros(counts[rank]), [zeros(each) for each in counts])
        case "coalesced":
            dist.all_reduce_coalesced([zeros(2), zeros(4)][:: -1 if odd else 1])
        case "splits":
            gives = [3, 3, 1 if odd else 3]
            dist.all_to_all_single(zeros(9), zeros(sum(gives)), [3] * 3, gives)  # @splits
        case "placement":
            mesh = init_device_mesh("cpu", (size,))
            partial = DTensor.from_local(ones(2), mesh, [Partial("max" if odd else "sum")])
            partial.full_tensor()  # @placement
        case "compiled":
            compiled_sum()(zeros(1 + odd))  # @compiled
        case "monitored":
            dist.monitored_barrier() if odd else dist.barrier()
        case "split":
            dist.all_reduce(zeros(1 + odd), group=dist.group.WORLD.split_group([0, 1, 2]))
        case "caught":
            with contextlib.suppress(RuntimeError):
                dist.barrier() if odd else dist.all_reduce(zeros(1000))
            sys.exit(0)


def compiled_sum():
    @torch.compile(backend="aot_eager", fullgraph=True)
    def total(tensor):
        dist.all_reduce(tensor)
        return tensor + 1

    return total


def writes_nothing():
    start()
    dist.all_reduce(zeros(1), dist.ReduceOp.MAX if rank == 1 else dist.ReduceOp.SUM)
    print("returned", flush=True)


def opposite_orders(how):
    start()
    if how == "mesh":
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
        groups = [mesh.get_group("dp"), mesh.get_group("tp")][:: -1 if rank in (1, 2) else 1]
    else:
        groups = [dist.new_group(group_desc=name) for name in ("data", "tensors")]
        groups = groups[:: -1 if rank == 1 else 1]
    if how == "loader":
        batches = iter(DataLoader(range(8), num_workers=1))
        next(batches)
    if how == "overlapped":
        works = [dist.all_reduce(ones(1), group=group, async_op=True) for group in groups[:1]]
        time.sleep(1)  # Long enough for a deadlock to be declared.
        works.append(dist.all_reduce(ones(1), group=groups[1], async_op=True))
        assert all(work.wait() for work in works)
    elif how == "helped":
        helper = threading.Timer(1, dist.all_reduce, [ones(1)], {"group": groups[1]})
        helper.start()
        dist.all_reduce(ones(1), group=groups[0])
    elif how == "waited":
        for group in groups:
            dist.all_reduce(ones(1), group=group, async_op=True).wait()  # @waited
    else:
        for group in groups:
            dist.all_reduce(ones(1), group=group)  # @opposite


# Programs that are right.


def every_collective():
    start()
    total = ones(2, dtype=torch.complex64)
    dist.all_reduce(total)
    assert total[0] == size
    # The same call by three ways, of which one does not show its operator.
    [
        lambda: dist.all_reduce(ones(1), dist.ReduceOp(dist.ReduceOp.SUM)),
        lambda: dist.group.WORLD.allreduce(ones(1)).wait(),
        lambda: functional.all_reduce(ones(1), "SUM", dist.group.WORLD).wait(),
    ][rank]()
    dist.all_reduce(torch.sparse_coo_tensor([list(range(rank))], ones(rank), (4,)))
    dist.broadcast(ones(2), 1) if rank else dist.broadcast(ones(2), 1, async_op=True).wait()
    dist.reduce(ones(2), 2, dist.ReduceOp.MIN)
    dist.all_gather([zeros(0)] * size, zeros(0))
    if rank:
        dist.all_gather([zeros(2) for _ in range(size)], ones(2))
    else:
        dist.all_gather_single(zeros(2 * size), ones(2))
    uneven = [zeros(each + 1) for each in range(size)]
    with contextlib.suppress(RuntimeError):  # Gloo refuses what NCCL allows.
        dist.all_gather(uneven, ones(rank + 1))
    with contextlib.suppress(RuntimeError):
        dist.all_to_all([zeros(rank + 1) for _ in range(size)], uneven)
    dist.reduce_scatter(zeros(rank + 1), uneven)
    dist.reduce_scatter_single(zeros(2), ones(2 * size), dist.ReduceOp.AVG)
    dist.gather(ones(2), [zeros(2) for _ in range(size)] if rank == 1 else None, 1)
    dist.scatter(zeros(2), [ones(2)] * size if rank == 2 else None, 2)

    gives, takes = list(range(size)), [rank] * size
    received = zeros(sum(takes), 2)
    dist.all_to_all_single(received, ones(sum(gives), 2), takes, gives)
    assert received.sum() == 2 * rank * size
    functional.all_to_all_single(ones(sum(gives), 2), takes, gives, dist.group.WORLD).wait()
    if rank:
        dist.all_to_all_single(received, ones(sum(gives), 2), takes, gives)
    else:
        dist.group.WORLD.all_to_all_single(received, ones(sum(gives), 2), takes, gives).wait()
    dist.all_to_all_single(zeros(size), ones(size), *([[1] * size] * 2 if rank else []))
    dist.all_to_all([zeros(2) for _ in range(size)], [ones(2)] * size)

    objects = [None] * size
    dist.all_gather_object(objects, "x" * 100 * rank)
    dist.gather_object("y" * rank, objects if rank == 0 else None)
    dist.broadcast_object_list(objects)
    dist.scatter_object_list(mine := [None], objects if rank == 0 else None)
    assert mine == ["y" * rank]

    with dist._coalescing_manager():
        for count in range(1, 10):
            dist.all_reduce(ones(count))
    dist.all_reduce_coalesced([ones(1), ones(2)], async_op=True).wait()
    dist.monitored_barrier()
    ring = [
        dist.P2POp(dist.isend, ones(rank + 1), (rank + 1) % size),
        dist.P2POp(dist.irecv, zeros((rank - 1) % size + 1), (rank - 1) % size),
    ]
    assert all(work.wait() for work in dist.batch_isend_irecv(ring))
    if rank < 2:
        dist.recv(zeros(1)) if rank else dist.send(ones(1), 1)
    for count in range(200):
        dist.broadcast(ones(count), 0, async_op=True)
    dist.barrier()


def every_group():
    libactors.check()
    libactors.check()
    initialise("cpu:gloo,cuda:fake")
    pair = dist.new_group([0, 2], backend="gloo")
    dist.all_reduce(ones(1), group=pair)
    dist.barrier(dist.new_group([rank], backend="gloo", use_local_synchronization=True))
    destroy_process_group(pair)
    dist.barrier()
    destroy_process_group()

    if rank:
        initialise(store="second", rank=rank - 1, world_size=2)
        for ranks in ([0, 1], [1, 0]):
            group = dist.group.WORLD.split_group(ranks, group_name=f"split {ranks}")
            assert ranks[group.rank()] == dist.get_rank()
            group.broadcast(ones(1), 0).wait()
        destroy_process_group()
    initialise(store=f"alone {rank}", rank=0, world_size=1)
    dist.all_reduce(ones(rank))
    destroy_process_group()
    init_process_group("fake", rank=0, world_size=8)
    dist.all_reduce(ones(rank))
    destroy_process_group()


def ddp_features():
    start()
    model = DistributedDataParallel(nn.Sequential(network(), nn.BatchNorm1d(5)), bucket_cap_mb=1e-5)
    with model.join():
        for _ in range(2 + rank):
            step(model)
    with model.no_sync():
        step(model)
    step(model)

    class Branches(nn.ModuleList):
        def forward(self, batch):
            return self[rank % 2](batch)

    model = DistributedDataParallel(Branches([network(), network()]), find_unused_parameters=True)
    model.register_comm_hook(None, default_hooks.fp16_compress_hook)
    with model.join():
        for _ in range(4 - rank):
            step(model)

    model = DistributedDataParallel(network(), static_graph=True)
    for _ in DataLoader(range(3), num_workers=2):
        step(model)


def tensors_and_checkpoints():
    start()
    mesh = init_device_mesh("cpu", (size,))
    whole = torch.arange(35.0).reshape(7, 5)
    sharded = distribute_tensor(whole, mesh, [Shard(0)])
    moved = sharded.redistribute(mesh, [Shard(1)]).redistribute(mesh, [Replicate()])
    assert moved.to_local().equal(whole)
    checkpoint.save({"tensor": sharded}, checkpoint_id="saved")
    state = {"tensor": distribute_tensor(zeros(7, 5), mesh, [Shard(1)])}
    checkpoint.load(state, checkpoint_id="saved")
    assert state["tensor"].full_tensor().equal(whole)


def compiled():
    start()
    assert compiled_sum()(ones(1)) == size + 1
    graphs = []

    @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
    def broken(tensor):
        work = dist.all_reduce(tensor := tensor + 1, async_op=True)
        work.wait()
        dist.barrier()
        return tensor * 2

    assert broken(zeros(1)) == 2 * size
    assert len(graphs) == 2, graphs


def beginning(how):
    match how:
        case "late":
            initialise()
            group = dist.new_group()
            libactors.check()
        case "again":
            start()
            dist.barrier()
            destroy_process_group()
            initialise(store="second")
            group = None
        case "stale":
            initialise()
            store = dist.group.WORLD.get_group_store()
            for key in ("offer", "old/1", "old/2", "old/ticket"):
                store.set(f"libactors/{key}", "old")
            dist.barrier()
            if rank == 0:  # The others reply to the stale offer first.
                until(lambda: b"old" not in store.multi_get(["libactors/old/1", "libactors/old/2"]))
            libactors.check()
            group = None
        case "no store":
            libactors.check()
            dist.Backend._plugins["MPI"] = dist.Backend._BackendPlugin(gloo_without_store, True)
            init_process_group("mpi")
            group = None
    dist.all_reduce(zeros(2 if rank == 1 else 1), group=group)


def gloo_without_store(*_):
    group = dist.ProcessGroup(rank, size)
    gloo = dist.ProcessGroupGloo(dist.FileStore("store", size), rank, size)
    group._register_backend(torch.device("cpu"), group.BackendType.GLOO, gloo)
    group._set_default_backend(group.BackendType.GLOO)
    return group


def only_some_check():
    initialise()
    dist.group.WORLD.get_group_store().set_timeout(datetime.timedelta(seconds=0.2))
    if rank == 0:
        libactors.check()


def never_initialises():
    libactors.check()


def loaded_libraries():
    before = set(Path("/proc/self/maps").read_text().split())
    start()
    dist.barrier()
    if rank == 0:
        print(*(each for each in set(Path("/proc/self/maps").read_text().split()) - before))


# Late ranks, and ends.


def prepare_data(what):
    if what == "warning":
        until(lambda: "scenes.py" in Path("err").read_text())  # @preparing
        return
    command = ["actors", "status", "--stacks", str(os.getpid())]
    while "waiting" not in (text := subprocess.check_output(command, text=True)):  # @asking
        pass
    print(text)


def late(what):
    start()
    if rank == 1 and what == "recv":
        dist.recv(zeros(1), 0)  # @receiving
    elif rank == 1:
        prepare_data(what)  # @prepare
    dist.barrier()  # @awaited


def ends(how):
    start()
    dist.barrier()
    try:
        if rank == 1:
            print("last words")
            match how:
                case "raises" | "finally" | "cleans up":
                    raise ValueError("no shard 1")  # @raises
                case "exits":
                    raise SystemExit(3)
                case "exits well":
                    sys.exit(0)
                case "is killed":
                    os.kill(os.getpid(), 9)
                case "drops":
                    return
        dist.barrier()
    finally:
        if how == "cleans up" and rank == 1:
            dist.all_reduce(zeros(1))
        if how == "finally":
            destroy_process_group()


def all_exit():
    start()
    dist.barrier()
    sys.exit(3)


def drops_group():
    start()
    group = dist.new_group(group_desc="data")
    if rank == 1:
        destroy_process_group(group)
        threading.Event().wait()
    dist.barrier(group)


def goes_on_alone(how):
    if how == "meets at exit":
        initialise()
        atexit.register(lambda: dist.barrier() or destroy_process_group())
        libactors.check()
    else:
        start()
    dist.barrier()
    with contextlib.suppress(SystemExit):
        sys.exit(1)
    if how == "skips shutdown":
        destroy_process_group()
    if rank == 0:
        time.sleep(1.5)  # Longer than ACTORS_TIMEOUT.
    if how == "skips shutdown":
        os._exit(0)


def receives_from_finished():
    start()
    if rank == 0:
        dist.recv(zeros(1), 1)


def spawned_rank(index, count, how):
    global rank, size  # noqa: PLW0603
    rank, size = index, count
    ends(how)


def spawns(how):
    torch.multiprocessing.start_processes(spawned_rank, (3, how), 3, start_method="fork")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    scene, arguments = jobs.serve()
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    # Taking PyTorch apart is most of a scene's time, so only a few do that. This runs last.
    shortcut = []
    atexit.register(lambda: shortcut and (sys.stdout.flush() or os._exit(0)))
    globals()[scene](*arguments)
    if scene not in ("ddp_features", "goes_on_alone"):
        shortcut.append(True)
