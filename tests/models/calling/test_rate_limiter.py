"""Shares of a cap, under seeded schedules in which answers arrive late and holders die."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from scoreyard.models.calling import rate_limiter
from scoreyard.models.calling.rate_limiter import LEASE_SECONDS, RateLimiter, SlotDemand


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(value=0.0)
    monkeypatch.setattr(rate_limiter, "time", SimpleNamespace(monotonic=lambda: now.value))
    return now


async def renew(book, name, holder, cap):
    demand = SlotDemand(cap, holder.used, max(holder.wanted, holder.used))
    return (await book.renew(name, {"pool": demand}))["pool"]


@pytest.mark.parametrize("seed", range(20))
def test_live_holders_never_pass_the_cap_and_settle_at_it(clock, seed):
    choose, book = random.Random(seed), RateLimiter()
    cap, count = choose.choice([1, 3, 24, 64]), choose.randint(1, 6)

    def newcomer():
        return SimpleNamespace(used=0, share=0, wanted=0, answer=None)

    holders = {str(n): newcomer() for n in range(count)}

    async def main():
        for step in range(1500):
            clock.value += 0.01
            holder = holders[name := choose.choice(list(holders))]
            if holder.answer is None:
                holder.answer = await renew(book, name, holder, cap)
            else:
                holder.share, holder.answer = holder.answer, None
            holder.wanted = choose.choice([holder.wanted] * 5 + [0, 2, 1000])
            left = holder.used - choose.randint(0, min(holder.used, 3))
            holder.used = max(left, min(holder.share, holder.wanted))
            assert sum(each.used for each in holders.values()) <= cap
            if choose.random() < 0.003:
                del holders[name]
                holders[f"new {step}"] = newcomer()
        for _ in range(40):
            clock.value += LEASE_SECONDS / 10
            for name, holder in holders.items():
                holder.wanted = 1000
                holder.used = await renew(book, name, holder, cap)
        shares = [holder.used for holder in holders.values()]
        assert sum(shares) == cap and max(shares) - min(shares) <= 1

    asyncio.run(main())


def test_a_per_minute_limit_is_booked_in_turn(clock):
    async def main(book):
        waits = [await book.book("tokens", seconds) for seconds in (1, 3, -2, 1)]
        clock.value = 60
        return [*waits, await book.book("tokens", 1)]

    assert asyncio.run(main(RateLimiter())) == [0, 1, 4, 2, 0]
