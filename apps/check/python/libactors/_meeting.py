"""Brings the ranks together through the store of PyTorch's default group.

A store can outlive its ranks, as when torchrun restarts them, and the nodes need not agree on how
often that has happened. So no rank believes what does not hold a random word of its own. Rank 0
offers its word under a fixed key, the others reply under that with theirs, and it answers under
those. A rank that has replied to a stale offer gets no answer, and sees the offer change.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

_OFFER = "libactors/offer"
_WARN_AFTER = 30


class Meeting(Protocol):
    is_on_one_host: bool

    def broadcast(self, data: bytes) -> bytes:
        """Gives all ranks the data of rank 0."""

    def close(self) -> None:
        """All ranks have the data."""


class GroupMeeting:
    """For the MPI back end, which has no store."""

    is_on_one_host = False

    def __init__(self, group: Any) -> None:
        self._group = group

    def broadcast(self, data: bytes) -> bytes:
        tensor = sys.modules["torch"].ByteTensor(list(data))
        self._group.broadcast(tensor, 0).wait()
        return bytes(tensor.tolist())

    def close(self) -> None:
        pass


class StoreMeeting:
    def __init__(self, group: Any) -> None:
        self._store = group.get_group_store()
        self._rank = group.rank()
        self._word = os.urandom(16).hex()
        self._offer = self._word
        self.is_on_one_host = self._invite(group.size()) if self._rank == 0 else self._reply()

    def broadcast(self, data: bytes) -> bytes:
        if self._rank == 0:
            self._store.set(self._key("ticket"), data)
            return data
        return bytes(self._store.get(self._key("ticket")))

    def close(self) -> None:
        if self._rank == 0:  # It holds the job's secret.
            self._store.delete_key(self._key("ticket"))

    def _invite(self, size: int) -> bool:
        self._store.set(_OFFER, self._offer)
        missing = {rank: self._key(rank) for rank in range(1, size)}
        keys = list(missing.values())
        for _ in self._attempts(lambda: _absent(self._store, missing)):
            if self._store.check(keys):
                break
        replies = [self._store.get(key).decode().split(" ", 1) for key in keys]
        is_on_one_host = {host for _, host in replies} == {_host()}
        for word, _ in replies:
            self._store.set(self._key(word), str(int(is_on_one_host)))
        return is_on_one_host

    def _reply(self) -> bool:
        for _ in self._attempts(lambda: "rank 0, or one that it waits for,"):
            if self._store.check([self._key(self._word)]):
                break
            if self._store.check([_OFFER]):
                offer = self._store.get(_OFFER).decode()
                if offer != self._offer:
                    self._offer = offer
                    self._store.set(self._key(self._rank), f"{self._word} {_host()}")
        return bool(int(self._store.get(self._key(self._word))))

    def _key(self, name: str | int) -> str:
        return f"libactors/{self._offer}/{name}"

    def _attempts(self, absent: Callable[[], str]) -> Iterator[None]:
        """Goes on for as long as the store would wait."""

        def complaint() -> str:
            return (
                f"libactors: {absent()} has not started checking after {waited:.0f} s. "
                "Every rank must call libactors.check(), or be run with -m libactors."
            )

        began = time.monotonic()
        limit = self._store.timeout.total_seconds() or float("inf")
        has_warned = False
        while (waited := time.monotonic() - began) < limit:
            yield
            if waited > _WARN_AFTER and not has_warned:
                has_warned = True
                print(complaint(), file=sys.stderr, flush=True)
            time.sleep(min(0.002 + waited / 10, 0.5))
        raise RuntimeError(complaint())


def _absent(store: Any, keys: dict[int, str]) -> str:
    ranks = [rank for rank, key in keys.items() if not store.check([key])]
    others = f", like {len(ranks) - 1} more," if len(ranks) > 1 else ""
    return f"rank {ranks[0]}{others}" if ranks else "a rank"


def _host() -> str:
    """Is the same for processes that can reach each other without a port."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    spaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("net", "pid")]
    return f"{boot} {spaces} {os.geteuid()}"
