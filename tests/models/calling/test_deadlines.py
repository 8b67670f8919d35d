import asyncio

import pytest

from scoreyard.models.calling.deadlines import Deadlines


async def call(deadlines, start, seconds):
    await asyncio.sleep(start)
    try:
        with deadlines:
            await asyncio.sleep(seconds)
    except TimeoutError:
        await asyncio.sleep(0)  # No cancellation is left pending.
        return "late", asyncio.current_task().cancelling()
    return "in time", 0


def test_only_late_calls_are_ended_and_the_timer_starts_again():
    async def main():
        deadlines = Deadlines(0.2)
        timings = [(0, 0), (0, 60), (0.1, 60), (0.19, 0), (0.5, 60)]
        return await asyncio.gather(*(call(deadlines, *each) for each in timings))

    late, in_time = ("late", 0), ("in time", 0)
    assert asyncio.run(main()) == [in_time, late, late, in_time, late]


def test_a_retry_in_the_same_task_gets_its_own_time():
    async def main():
        deadlines = Deadlines(0.2)
        return [(await call(deadlines, 0, seconds))[0] for seconds in (60, 0, 60)]

    assert asyncio.run(main()) == ["late", "in time", "late"]


def test_a_cancelled_call_is_not_taken_for_a_late_one():
    async def main():
        task = asyncio.create_task(call(Deadlines(60), 0, 60))
        await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
