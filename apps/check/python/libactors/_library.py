"""The C interface of actors/announce.h."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

FIELD_HIDDEN = 1
FIELD_OPTIONAL = 4
BLOCKING = 0
QUEUED = 2


class Site(Structure):
    _fields_ = (("file", c_char_p), ("line", c_uint32), ("address", c_void_p))


class Field(Structure):
    _fields_ = (("name", c_char_p), ("text", c_char_p), ("number", c_int64), ("flags", c_uint32))


class Part(Structure):
    _fields_ = (
        ("member", c_int32),
        ("size", c_uint64),
        ("signature", c_uint64),
        ("type", c_char_p),
        ("count", c_int64),
    )


class Call(Structure):
    _fields_ = (
        ("operation", c_char_p),
        ("style", c_int),
        ("site", Site),
        ("fields", POINTER(Field)),
        ("field_count", c_size_t),
        ("gives", POINTER(Part)),
        ("give_count", c_size_t),
        ("takes", POINTER(Part)),
        ("take_count", c_size_t),
        ("has_unknown_parts", c_int),
        ("needs_all_members", c_int),
    )


class Ticket(Structure):
    _fields_ = (("communicator", c_uint64), ("sequence", c_uint64))


class _Frame(Structure):
    _fields_ = (("function", c_char_p), ("file", c_char_p), ("line", c_uint32))


_Threads = CFUNCTYPE(c_size_t, c_void_p, POINTER(c_int), c_size_t)
_Stack = CFUNCTYPE(c_size_t, c_void_p, c_int, POINTER(_Frame), c_size_t)
_Flush = CFUNCTYPE(None, c_void_p)
_Broadcast = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)


class _Hooks(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("progress", c_void_p),
        ("threads", _Threads),
        ("stack", _Stack),
        ("flush", _Flush),
    )


class _Job(Structure):
    _fields_ = (
        ("rank", c_int),
        ("size", c_int),
        ("is_on_one_host", c_int),
        ("broadcast", _Broadcast),
        ("handles_exit", c_int),
    )


# A slow hook can outlive its announcer.
_all_hooks: list[_Hooks] = []


@functools.cache
def lasting(text: str) -> bytes:
    """Gives a name that the library may point to for ever."""
    return os.fsencode(text)


@functools.cache
def load() -> ctypes.CDLL:
    """Loads the library. Its functions release the interpreter's lock, which its hooks need."""
    try:
        library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libactors.so"))
    except OSError as error:
        raise RuntimeError(
            f"libactors cannot load its library, which `pip install` builds: {error}"
        ) from None
    library.actors_last_error.restype = c_char_p
    library.actors_start.restype = c_void_p
    library.actors_open.restype = c_uint64
    library.actors_finish.restype = None
    return library


class Announcer:
    """An actors_announcer. Its methods do nothing once it is finished or forgotten.

    Arguments are passed as ctypes objects, since `argtypes` would double the cost of a call.
    """

    def __init__(
        self,
        rank: int,
        size: int,
        *,
        is_on_one_host: bool,
        broadcast: Callable[[bytes], bytes],
        threads: Callable[[], Sequence[int]],
        stack: Callable[[int], Sequence[tuple[str, str, int]]],
        flush: Callable[[], None],
    ) -> None:
        broadcast_errors: list[BaseException] = []

        def on_broadcast(_: int | None, address: int, count: int) -> int:
            try:
                data = broadcast(ctypes.string_at(address, count))
            except BaseException as error:
                broadcast_errors.append(error)
                return 1
            ctypes.memmove(address, data, min(count, len(data)))
            return int(len(data) != count)

        def on_threads(_: int | None, ids: Any, room: int) -> int:
            found = threads()
            for index, each in enumerate(found[:room]):
                ids[index] = each
            return len(found)

        def on_stack(_: int | None, thread: int, frames: Any, room: int) -> int:
            found = stack(thread)[:room]
            for index, (function, file, line) in enumerate(found):
                frames[index] = _Frame(lasting(function), lasting(file), line)
            return len(found)

        self._library = load()
        self._announce = self._library.actors_announce
        self._leave = self._library.actors_leave
        hooks = _Hooks(
            None, None, _Threads(on_threads), _Stack(on_stack), _Flush(lambda _: flush())
        )
        _all_hooks.append(hooks)
        job = _Job(rank, size, is_on_one_host, _Broadcast(on_broadcast))
        address = self._library.actors_start(ctypes.byref(job), ctypes.byref(hooks))
        if not address:
            raise self._error() from next(iter(broadcast_errors), None)
        self._handle: c_void_p | None = c_void_p(address)

    def open(self, key: int, name: str, ranks: Sequence[int]) -> c_uint64:
        members = (c_int * len(ranks))(*ranks)
        communicator = self._library.actors_open(
            self._handle, c_uint64(key), name.encode(), members, c_size_t(len(ranks))
        )
        if not communicator:
            raise self._error()
        return c_uint64(communicator)

    def close(self, communicator: c_uint64) -> None:
        self._call(self._library.actors_close, communicator)

    def announce(self, communicator: c_uint64, call: Call, ticket: Ticket | None = None) -> None:
        handle, result = self._handle, ticket and ctypes.byref(ticket)
        if handle and self._announce(handle, communicator, ctypes.byref(call), result):
            raise self._error()

    def enter(self, call: Call, awaited: Ticket | None = None) -> None:
        # Reading the field gives a copy, which would not last.
        operation = lasting(call.operation.decode())
        tickets = (ctypes.byref(awaited), c_size_t(1)) if awaited else (None, c_size_t(0))
        self._call(self._library.actors_enter, operation, ctypes.byref(call.site), *tickets)

    def leave(self) -> None:
        if handle := self._handle:
            self._leave(handle)

    def settle(self) -> None:
        self._call(self._library.actors_settle)

    def fail(self, message: str) -> None:
        self._call(self._library.actors_fail, message.encode(errors="backslashreplace"))

    def abandon(self) -> None:
        self._call(self._library.actors_abandon)

    def depart(self) -> None:
        self._call(self._library.actors_depart)

    def finish(self) -> None:
        handle, self._handle = self._handle, None
        self._library.actors_finish(handle)

    def forget(self) -> None:
        self._handle = None

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        handle = self._handle
        if handle and function(handle, *arguments):
            raise self._error()

    def _error(self) -> RuntimeError:
        cause = self._library.actors_last_error().decode(errors="replace")
        return RuntimeError(f"libactors: {cause}")
