"""Divides each endpoint's limits among all the workers that call it.

One rate limiter serves a whole cluster. Workers hold shares of the slots by short leases, so that a
call costs no round trip, and a dead worker's share comes back by itself.
"""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Protocol

LEASE_SECONDS = 2.5
"""A worker starts no call this long after it last asked. The limiter waits twice as long."""


class SlotDemand(NamedTuple):
    """What one worker reports about one pool of slots when it renews its lease."""

    cap: int
    used: int
    wanted: int
    """Calls in flight and waiting."""


class RateLimits(Protocol):
    """A `RateLimiter` as a worker sees it, in this process or in a Ray actor."""

    async def renew(self, holder: str, demands: dict[str, SlotDemand]) -> dict[str, int]: ...

    async def book(self, limit: str, seconds: float) -> float: ...


@dataclass
class _Lease:
    demand: SlotDemand
    granted: int = 0
    held: int = 0
    """The most that can be in flight before the holder is next heard from."""
    seen: float = 0.0


class RateLimiter:
    """Grants concurrency slots by lease, and turns under per-minute limits."""

    def __init__(self) -> None:
        self._pools: defaultdict[str, dict[str, _Lease]] = defaultdict(dict)
        self._booked_until: defaultdict[str, float] = defaultdict(float)

    async def renew(self, holder: str, demands: dict[str, SlotDemand]) -> dict[str, int]:
        """Return how many calls the holder may have in flight in each pool of slots."""
        return {name: self._grant(name, holder, demand) for name, demand in demands.items()}

    async def leave(self, holder: str) -> None:
        """Take back all of a holder's slots at once."""
        for pool in self._pools.values():
            pool.pop(holder, None)

    async def book(self, limit: str, seconds: float) -> float:
        """Take up `seconds` of a per-minute limit, and return the wait until that turn starts."""
        now = time.monotonic()
        start = max(now, self._booked_until[limit])
        self._booked_until[limit] = start + seconds
        return start - now

    def _grant(self, name: str, holder: str, demand: SlotDemand) -> int:
        now, pool = time.monotonic(), self._pools[name]
        for other in [key for key, held in pool.items() if now - held.seen > 2 * LEASE_SECONDS]:
            del pool[other]
        own = pool.setdefault(holder, _Lease(demand))
        own.demand, own.seen = demand, now
        cap = min(lease.demand.cap for lease in pool.values())
        free = cap - sum(lease.held for lease in pool.values() if lease is not own)
        wants = {key: lease.demand.wanted for key, lease in pool.items()}
        granted = max(0, min(free, _fair_shares(cap, wants)[holder]))
        # Its old grant is in force until this answer arrives.
        own.held, own.granted = max(granted, own.granted, demand.used), granted
        return granted


def _fair_shares(cap: int, wants: dict[str, int]) -> dict[str, int]:
    """Equal shares, except that what one doesn't want goes to the others."""
    shares, left = {}, cap
    for served, (holder, wanted) in enumerate(sorted(wants.items(), key=lambda pair: pair[1])):
        shares[holder] = min(wanted, left // (len(wants) - served))
        left -= shares[holder]
    # Spare slots are handed out too, so that a rise in demand needn't wait for a renewal.
    return {holder: share + left // len(wants) for holder, share in shares.items()}
