"""The hooks on one process group."""

import contextlib
import datetime
import inspect
import sys
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_uint64
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch._C._distributed_c10d import HookOpName, ReduceOp

from . import _calls, _frames
from ._library import BLOCKING, QUEUED, Announcer, Call, Ticket

_HOOK_ID = int.from_bytes(b"actors")
_ALL_REDUCE = inspect.unwrap(torch.distributed.distributed_c10d.all_reduce).__code__
_MOST_REMEMBERED = 256
_UNUSED_TAG = 0x7FAC7025
_NAMES = {
    "ALLGATHER": "all_gather",
    "ALLREDUCE": "all_reduce",
    "ALLTOALL": "all_to_all",
    "BARRIER": "barrier",
    "BROADCAST": "broadcast",
    "GATHER": "gather",
    "RECV": "recv",
    "REDUCE": "reduce",
    "REDUCE_SCATTER": "reduce_scatter",
    "SCATTER": "scatter",
    "SEND": "send",
}
_OPERATIONS = {int(kind): _NAMES.get(name) for name, kind in HookOpName.__members__.items()}


class Pending(NamedTuple):
    """A call that a thread may come to wait for. A send or a receive has no ticket."""

    call: Call
    ticket: Ticket | None


class _Backend(NamedTuple):
    communicator: c_uint64
    # Only Gloo's `wait` is known to block the thread. NCCL's blocks a stream.
    blocks: bool


class Group:
    """Each back end of a group has a communicator, since each has an order of its own: a thread may
    save a checkpoint through Gloo while another trains through NCCL."""

    def __init__(
        self,
        announcer: Announcer,
        group: Any,
        ranks: Sequence[int],
        open_communicator: Callable[[str | None], c_uint64],
        on_work: Callable[[Any, Pending], None],
    ) -> None:
        self.ranks = ranks
        self.has_transfers = False
        self._announcer = announcer
        self._group = weakref.ref(group)
        self._on_work = on_work
        self._issued: dict[int, Pending] = {}
        self._all_reduces: dict[object, tuple[object, Call]] = {}
        self._is_hooked = True

        names = {device.type: group._get_backend(device).name() for device in group._device_types}
        distinct = sorted(set(names.values()))
        self._backends = [
            _Backend(open_communicator(name if len(distinct) > 1 else None), name == "gloo")
            for name in distinct
        ]
        self._only_backend = self._backends[0] if len(distinct) == 1 else None
        self._by_device = {
            device: self._backends[distinct.index(name)] for device, name in names.items()
        }
        group.register_pre_hook(_HOOK_ID, self.before)
        if "gloo" in distinct:
            group.register_post_hook(_HOOK_ID, self.after)

    def before(self, args: Any) -> None:
        frame = sys._getframe().f_back
        key = None
        if frame and frame.f_code is _ALL_REDUCE and self._only_backend:
            # The commonest call is known again by its arguments. Asking `args` costs as much as
            # all the rest, since a thread that has slept in Gloo finds the caches cold.
            given = frame.f_locals
            tensor, reduction = given["tensor"], given["op"]
            if not given["async_op"]:
                key = _frames.site(frame), tensor.dtype, tensor.shape, tensor.is_sparse
                last_reduction, call = self._all_reduces.get(key, (None, None))
                if call and last_reduction is reduction:
                    self._announcer.announce(self._only_backend.communicator, call)
                    return

        operation = _OPERATIONS[int(args.name)]
        if not operation or not self._is_hooked:
            return
        communicator, blocks = self._only_backend or self._backend_of(args, frame)
        is_from_c10d = frame is not None and frame.f_globals.get("__name__") == _calls.C10D

        ticket = None
        if operation in ("send", "recv"):
            self.has_transfers = True
            call = _calls.without_tensors(operation, QUEUED, frame)
        elif blocks and is_from_c10d and not args.async_op:
            call = _calls.collective(operation, BLOCKING, frame, args, self.ranks)
            self._announcer.announce(communicator, call)
            if key and isinstance(reduction, ReduceOp.RedOpType):  # It cannot change.
                if len(self._all_reduces) == _MOST_REMEMBERED:
                    self._all_reduces.clear()
                self._all_reduces[key] = reduction, call
            return
        else:
            call, ticket = _calls.collective(operation, QUEUED, frame, args, self.ranks), Ticket()
            self._announcer.announce(communicator, call, ticket)
        # Any other caller is C++, whose waits cannot be seen.
        if blocks and (is_from_c10d or frame and _frames.is_users(frame)):
            self._issued[args.op_id] = Pending(call, ticket)

    def after(self, args: Any) -> None:
        if self._issued and (pending := self._issued.pop(args.op_id, None)) and args.work:
            self._on_work(args.work, pending)

    def enter_monitored_barrier(self, frame: FrameType) -> None:
        """It fires no hook. Its own time limit keeps it from being part of a deadlock."""
        if self._is_hooked and (backend := self._by_device.get("cpu")):
            call = _calls.without_tensors("monitored_barrier", QUEUED, frame)
            self._announcer.announce(backend.communicator, call)
            self._announcer.enter(call)

    def unhook(self) -> None:
        """A group that dies after the interpreter must hold no Python object."""
        self._is_hooked = False
        if (group := self._group()) is not None:
            group.unregister_pre_hook(_HOOK_ID)
            group.unregister_post_hook(_HOOK_ID)

    def close(self) -> None:
        for backend in self._backends:
            self._announcer.close(backend.communicator)

    def hang_up(self) -> None:
        """Closes Gloo's connections, as the end of the process would. It does that on a time-out,
        and has no function for it."""
        group, backend = self._group(), self._by_device.get("cpu")
        if group is not None and backend and backend.blocks:
            with contextlib.suppress(RuntimeError):
                work = group.recv_anysource([torch.empty(1, device="cpu")], _UNUSED_TAG)
                work.wait(datetime.timedelta(milliseconds=1))

    def _backend_of(self, args: Any, frame: FrameType | None) -> _Backend:
        if tensors := args.input_tensors or args.output_tensors:
            device = tensors[0].device
        else:  # A barrier, which by default goes to the accelerator.
            device = getattr(frame and frame.f_locals.get("opts"), "device", None)
        kind = device.type if device else min(self._by_device, key=lambda each: each == "cpu")
        return self._by_device.get(kind, self._backends[0])
