import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from scoreyard.core.errors import ItemError
from scoreyard.isolation.pool import PoolTimeoutError, ProcessDiedError, ProcessPool
from tests.support import ROOT


def with_pool(scenario):
    async def main():
        pool = ProcessPool()
        try:
            return await scenario(pool)
        finally:
            await pool.close()

    return asyncio.run(main())


def gone(pid):
    try:
        for _ in range(200):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        return True
    return False


def test_a_child_is_reused_after_an_error_and_ends_with_the_pool():
    async def scenario(pool):
        pid = await pool.run(os.getpid, timeout=10)
        with pytest.raises(ItemError, match="ValueError: invalid literal"):
            await pool.run(int, "x", timeout=10)
        with pytest.raises(ItemError, match="EOFError"):
            await pool.run(input, "printed, and nothing to read", timeout=10)
        assert await pool.run(bytes.upper, b"a" * 2**22, timeout=10) == b"A" * 2**22
        assert await pool.run(os.getpid, timeout=10) == pid != os.getpid()
        return pid

    assert gone(with_pool(scenario))


def test_a_hang_or_a_crash_fails_one_call_alone():
    async def scenario(pool):
        return await asyncio.gather(
            pool.run(time.sleep, 60, timeout=0.1),
            pool.run(os._exit, 3, timeout=10),
            pool.run(abs, -1, timeout=10),
            return_exceptions=True,
        )

    hung, crashed, fine = with_pool(scenario)
    assert (type(hung), type(crashed), fine) == (PoolTimeoutError, ProcessDiedError, 1)
    assert "status 3" in str(crashed)


def test_a_cancelled_call_ends_its_child_and_an_idle_childs_death_costs_nothing():
    async def scenario(pool):
        busy = await pool.run(os.getpid, timeout=10)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(pool.run(time.sleep, 60, timeout=60), 0.05)
        assert gone(busy)
        idle = await pool.run(os.getpid, timeout=10)
        psutil.Process(idle).kill()
        await asyncio.to_thread(gone, idle)
        await asyncio.sleep(0.2)
        return await pool.run(abs, -1, timeout=10)

    assert with_pool(scenario) == 1


def test_a_busy_child_leaves_when_its_parent_is_killed():
    code = """
import asyncio, os, time
from scoreyard.isolation.pool import ProcessPool

async def main():
    pool = ProcessPool()
    pid = await pool.run(os.getpid, timeout=10)
    asyncio.get_running_loop().call_later(0.1, lambda: print(pid, flush=True))
    await pool.run(time.sleep, 60, timeout=60)

asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, cwd=ROOT) as parent:
        child = int(parent.stdout.readline())
        parent.kill()
    assert gone(child)
