"""Wraps the few functions that make groups, wait for their calls and end them.

PyTorch's public functions look these up when they run, whoever has imported them. A wrapped
method keeps its name, by which pybind11 tells it from a subclass's override.
"""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.distributed import ProcessGroup, Work
from torch.distributed import distributed_c10d as c10d

from . import _group, _job, _outcome
from ._meeting import GroupMeeting, StoreMeeting

# These play all ranks in one process.
_PRETENDERS = ("fake", "threaded")

_update_default_pg = c10d._update_default_pg
_split_group = ProcessGroup.split_group
_shutdown = ProcessGroup.shutdown
_abort = ProcessGroup.abort
_monitored_barrier = ProcessGroup.monitored_barrier
_wait = Work.wait
_exit = os._exit


def install() -> None:
    _hide_from_compiler(
        _group.Group.before, _group.Group.after, _outcome.on_unwind, monitored_barrier, wait
    )
    if c10d.is_initialized():
        _start(c10d.GroupMember.WORLD, is_late=True)
        for group in list(c10d._world.pg_group_ranks):
            _watch(group)
    c10d._update_default_pg = update_default_pg
    c10d._new_group_with_tag = _watching(c10d._new_group_with_tag)
    ProcessGroup.split_group = split_group
    ProcessGroup.shutdown = shutdown
    ProcessGroup.abort = abort
    ProcessGroup.monitored_barrier = monitored_barrier
    Work.wait = wait
    sys.excepthook = _settling(sys.excepthook)
    atexit.register(_job.end)
    os._exit = exit_at_once


def update_default_pg(pg: Any) -> None:
    _update_default_pg(pg)
    if pg is not None:
        _start(pg, is_late=False)


def split_group(self: Any, ranks: list[int], *args: Any, **kwargs: Any) -> Any:
    group = _split_group(self, ranks, *args, **kwargs)
    job = _job.current
    if job and group is not None and (parent := job.groups.get(self)):
        job.watch(group, [parent.ranks[rank] for rank in ranks])
    return group


def shutdown(self: Any) -> None:
    if job := _job.current:
        job.destroy(self)
    _shutdown(self)


def abort(self: Any) -> None:
    if job := _job.current:
        job.destroy(self)
    _abort(self)


def monitored_barrier(self: Any, *args: Any, **kwargs: Any) -> Any:
    job = _job.current
    if not job or self not in job.groups:
        return _monitored_barrier(self, *args, **kwargs)
    job.groups[self].enter_monitored_barrier(sys._getframe())
    try:
        return _monitored_barrier(self, *args, **kwargs)
    except RuntimeError:
        job.announcer.settle()
        raise
    finally:
        job.announcer.leave()


def wait(self: Any, *args: Any, **kwargs: Any) -> Any:
    job = _job.current
    if not job:
        return _wait(self, *args, **kwargs)
    if job.has_works:
        job.enter_wait(self, has_limit=any(args) or any(kwargs.values()))
    try:
        return _wait(self, *args, **kwargs)
    except RuntimeError:
        job.announcer.settle()  # A verdict may yet name the cause.
        raise
    finally:
        job.announcer.leave()


def exit_at_once(status: int) -> NoReturn:
    """Scripts end like this to skip a slow shutdown, and would be taken for lost."""
    if status == 0 and threading.current_thread() is threading.main_thread():
        _job.finish(None)
    _exit(status)


def _start(world: Any, *, is_late: bool) -> None:
    backend = c10d._world.pg_map.get(world, ("fake",))[0]
    _job.finish(None)
    if world.size() == 1 or backend in _PRETENDERS:
        return
    meeting = GroupMeeting(world) if backend == "mpi" else StoreMeeting(world)
    _job.start(world, meeting, is_late=is_late)


def _watch(group: Any) -> None:
    is_member = isinstance(group, ProcessGroup) and group in c10d._world.pg_map
    if _job.current and is_member and c10d._world.pg_map[group][0] not in _PRETENDERS:
        _job.current.watch(group, c10d.get_process_group_ranks(group))


def _watching(make_group: Callable[..., Any]) -> Callable[..., Any]:
    def make_watched_group(*args: Any, **kwargs: Any) -> Any:
        group = make_group(*args, **kwargs)
        _watch(group)
        return group

    return make_watched_group


def _settling(show: Callable[..., object]) -> Callable[..., None]:
    """Where C++ has waited, this is the first that is seen of Gloo's error."""

    def excepthook(kind: type[BaseException], error: BaseException, trace: object) -> None:
        if _job.current and _outcome.is_from_gloo(error):
            _job.current.announcer.settle()
        show(kind, error, trace)

    return excepthook


def _hide_from_compiler(*functions: Any) -> None:
    """torch.compile would trace them. Its public way to say so takes seconds to import."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for function in functions:
        frames.set_code_exec_strategy(function.__code__, skip)
        function._torchdynamo_disable = True
