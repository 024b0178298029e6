"""The checks of one default group and its subgroups, from its start to its end."""

import collections
import contextlib
import hashlib
import multiprocessing
import multiprocessing.util
import os
import queue
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_uint64
from typing import Any

from . import _frames, _library, _outcome
from ._group import Group, Pending
from ._meeting import Meeting

# A rank that destroys a group in a `finally` is about to fail, and its exception is the better
# report. Ranks whose connections it closes wait 1 s for a verdict.
_DEPART_AFTER = 0.3
# A finished rank stays until all are. One that waits to receive from it must not wait for ever.
_HANG_UP_AFTER = 1.0

current: "Job | None" = None


class Job:
    def __init__(self, world: Any, meeting: Meeting, *, is_late: bool) -> None:
        self.announcer = _library.Announcer(
            world.rank(),
            world.size(),
            is_on_one_host=meeting.is_on_one_host,
            broadcast=meeting.broadcast,
            threads=_frames.calling_threads,
            stack=_frames.stack,
            flush=_before_verdict,
        )
        meeting.close()
        self.groups: weakref.WeakKeyDictionary[Any, Group] = weakref.WeakKeyDictionary()
        self._destroyed: weakref.WeakKeyDictionary[Any, Group] = weakref.WeakKeyDictionary()
        self._works: weakref.WeakKeyDictionary[Any, Pending] = weakref.WeakKeyDictionary()
        self.has_works = False
        self._last_work: object = None
        self._namesakes: collections.Counter[str] = collections.Counter()
        self._is_late = is_late
        self._has_departed = False
        self._delays = _Delays()
        self.watch(world, range(world.size()), "world")
        self._world = self.groups.get(world)

    def watch(self, group: Any, ranks: Sequence[int], name: str | None = None) -> None:
        if group in self.groups or len(ranks) < 2 or not group._device_types:
            return
        identity = f"{group.group_name} {list(ranks)}"
        self._namesakes[identity] += 1
        identity += f" {self._namesakes[identity]}"
        if not name:
            is_described = group.group_desc not in ("", "undefined")
            name = group.group_desc if is_described else f"group {group.group_name[:8]}"

        def open_communicator(backend: str | None) -> c_uint64:
            key = hashlib.blake2b(f"{identity} {backend}".encode(), digest_size=8).digest()
            title = f"{name} ({backend})" if backend else f"{name}"
            return self.announcer.open(int.from_bytes(key), title, ranks)

        self.groups[group] = Group(self.announcer, group, ranks, open_communicator, self._add_work)

    def destroy(self, group: Any) -> None:
        if hooks := self.groups.pop(group, None):
            hooks.unhook()
            self._destroyed[group] = hooks
            self._delays.add(_DEPART_AFTER, lambda: self._depart_from(hooks))

    def enter_wait(self, work: Any, *, has_limit: bool) -> None:
        if self._last_work is work:
            self._last_work = None
        if pending := self._works.pop(work, None):
            self.announcer.enter(pending.call, None if has_limit else pending.ticket)
        self.has_works = bool(self._works)

    def finish(self, failure: BaseException | None) -> None:
        self._delays.cancel()
        for hooks in list(self.groups.values()):
            hooks.unhook()
        _flush()
        if failure is None:
            self._delays.add(_HANG_UP_AFTER, self._hang_up)
        elif self._has_departed:
            self.announcer.abandon()
        else:
            self.announcer.fail(_outcome.describe(failure))
        self.announcer.finish()
        self._delays.stop()

    def _add_work(self, work: Any, pending: Pending) -> None:
        self._works[work] = pending
        self.has_works = True
        # The caller gets the same Python object only if that is still alive.
        self._last_work = work

    def _depart_from(self, hooks: Group) -> None:
        if _outcome.failure() or self._has_departed:
            return
        if hooks is self._world:
            self._has_departed = True
            self.announcer.depart()
        else:
            hooks.close()

    def _hang_up(self) -> None:
        if all(work.is_completed() for work in list(self._works)):
            for hooks in [*self.groups.values(), *self._destroyed.values()]:
                # Exit handlers from before a late check() are yet to run, and may need the group.
                if hooks.has_transfers or not self._is_late:
                    hooks.hang_up()


class _Delays:
    """A thread that does things later. Python 3.12 cannot start one in an exit handler."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._cancelled = threading.Event()
        self._busy = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="libactors", daemon=True)
        self._thread.start()

    def add(self, seconds: float, action: Callable[[], None]) -> None:
        due, cancelled = time.monotonic() + seconds, self._cancelled

        def task() -> None:
            cancelled.wait(due - time.monotonic())
            with self._busy:
                if not cancelled.is_set():
                    action()

        self._tasks.put(task)

    def cancel(self) -> None:
        with self._busy:
            self._cancelled.set()
            self._cancelled = threading.Event()

    def stop(self) -> None:
        self.cancel()
        self._tasks.put(None)
        self._thread.join()

    def _run(self) -> None:
        for task in iter(self._tasks.get, None):
            task()


def start(world: Any, meeting: Meeting, *, is_late: bool) -> None:
    global current  # noqa: PLW0603
    current = Job(world, meeting, is_late=is_late)
    _outcome.watch()
    if multiprocessing.parent_process():  # It may end without running `atexit`.
        multiprocessing.util.Finalize(None, end, exitpriority=0)


def finish(failure: BaseException | None) -> None:
    global current  # noqa: PLW0603
    job, current = current, None
    if job:
        job.finish(failure)


def end() -> None:
    """The exit handler."""
    failure = _outcome.failure()
    if current and multiprocessing.parent_process() and isinstance(failure, SystemExit):
        # torch.multiprocessing shows only the error of the first process to end, whichever it is.
        _outcome.show_cause(failure)
    finish(failure)


def _before_verdict() -> None:
    # A collective in a `finally` is out of step because of the exception.
    if current:
        _outcome.show_cause(_outcome.being_handled())
    _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def _forget() -> None:
    global current  # noqa: PLW0603
    if current:
        current.announcer.forget()
    current = None


os.register_at_fork(after_in_child=_forget)
