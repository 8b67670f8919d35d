"""The guards, tried only on files, servers and processes that these tests set up."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import uvloop

from scoreyard.core.errors import InputError, ItemError
from scoreyard.isolation.sandbox import client
from scoreyard.isolation.sandbox.client import Sandbox, require_isolation
from scoreyard.isolation.sandbox.job import SandboxJob

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

NAP = "import time; open('started', 'w').close(); time.sleep(8)"


def with_sandbox(use, run_loop=asyncio.run):
    async def main():
        sandbox = Sandbox()
        try:
            return await use(sandbox)
        finally:
            await sandbox.close()

    return run_loop(main())


def run(code, **limits):
    return with_sandbox(lambda sandbox: sandbox.run(SandboxJob({"tests": code}, **limits)))


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def napping(parent):
    """The confined descendant of `parent` that has begun NAP."""
    for process in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            if Path(process.cwd(), "started").exists():
                return process
    return None


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture(params=["own user", "no capabilities"])
def user(request, monkeypatch):
    """Under root, repeat a test with a server that holds no capability, like any user's."""
    if request.param == "no capabilities":
        if os.geteuid() != 0:
            pytest.skip("the tests already run without capabilities")
        drop = (
            "import ctypes\n"
            "header = (ctypes.c_uint32 * 2)(0x20080522, 0)\n"
            "assert ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)()) == 0\n"
        )
        monkeypatch.setattr(client, "_BOOTSTRAP", drop + client._BOOTSTRAP)


def test_ordinary_programs_work(user):
    outcome = run(
        """
import asyncio, dataclasses, hashlib, os, pickle, sqlite3, tempfile, numpy
from concurrent.futures import ThreadPoolExecutor
@dataclasses.dataclass
class Point:
    x: int
assert pickle.loads(pickle.dumps(Point(1))) == Point(1)
with tempfile.TemporaryDirectory() as folder:
    with open(folder + "/笔记", "w") as file:
        file.write("好")
    assert open(folder + "/笔记").read() == "好"
assert list(ThreadPoolExecutor(4).map(abs, [-1, -2])) == [1, 2]
assert asyncio.run(asyncio.sleep(0, 3)) == numpy.ones(3).sum()
print("完成")
"""
    )
    assert (outcome.failure, outcome.printed) == ("", "完成\n")


def test_what_this_build_of_python_keeps_in_its_own_folders_can_be_read(user):
    """conda-forge's has its own time zones and C libraries."""
    outcome = run(
        """
import bz2, ctypes, datetime, lzma, zlib, zoneinfo
print(zoneinfo.ZoneInfo("Asia/Shanghai").utcoffset(datetime.datetime(2020, 1, 1)))
"""
    )
    assert (outcome.failure, outcome.printed) == ("", "8:00:00\n")


def test_the_c_librarys_time_zones_can_be_read():
    program = (
        "import os, time; os.environ['TZ'] = 'Asia/Shanghai'; time.tzset(); print(time.tzname)"
    )
    assert run(program).printed == subprocess.check_output(
        [sys.executable, "-c", program], text=True
    )


def test_a_build_of_python_without_the_newer_system_calls_confines_too(monkeypatch, tmp_path):
    lacking = "import os\nfor name in 'memfd_create', 'pidfd_open': vars(os).pop(name, None)\n"
    monkeypatch.setattr(client, "_BOOTSTRAP", lacking + client._BOOTSTRAP)
    outcome = run(f"import os; print('ran'); os.listdir({str(tmp_path)!r})")
    assert outcome.printed == "ran\n" and "PermissionError" in outcome.failure


@pytest.mark.parametrize(
    "action",
    [
        "open(path).read()",
        "open(path, 'a')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine')",
        "os.chmod(path, 0o777)",
        "os.utime(path, (0, 0))",
        "os.listdir(os.path.dirname(path))",
        "open(path + '.new', 'w')",
        "os.listdir('..')",
    ],
)
def test_the_users_files_are_out_of_reach(action, tmp_path, monkeypatch, user):
    (path := tmp_path / "secret.txt").write_text("secret")
    monkeypatch.syspath_prepend(tmp_path)
    before = path.stat()
    assert "PermissionError" in run(f"import os; path = {str(path)!r}; {action}").failure
    assert path.stat() == before


def test_the_environment_is_hidden(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "secret")
    outcome = run(f"import os; print(os.environ); open('/proc/{os.getpid()}/environ')")
    assert "TMPDIR" in outcome.printed
    assert "secret" not in outcome.printed
    assert "PermissionError" in outcome.failure


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_there_is_no_network(family, kind, user):
    with socket.socket(family, kind) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"\0scoreyard{os.getpid()}")
        code = (
            f"import socket; socket.socket({family:d}, {kind:d}).connect({server.getsockname()!r})"
        )
        assert "PermissionError" in run(code).failure


@pytest.mark.parametrize(
    "action",
    [
        "os.kill(other, 9)",
        "resource.prlimit(other, resource.RLIMIT_CPU, (0, 0))",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, other)",
        "os.setpriority(os.PRIO_PROCESS, other, 19)",
        "os.fork() or os._exit(0)",
        "subprocess.run([sys.executable, '-V'])",
        "os.execv(sys.executable, ['python', '-V'])",
    ],
)
def test_other_processes_can_be_neither_touched_nor_started(action, user):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        code = f"import fcntl, os, resource, subprocess, sys; other = {other.pid}; {action}"
        assert "PermissionError" in run(code).failure
        assert other.poll() is None


@pytest.mark.parametrize(
    ("code", "failure"),
    [
        ("for _ in range(10**9): pass", "CPU time"),
        ("import time; time.sleep(20)", "slept"),
        ("bytearray(300 * 2**20)", "MemoryError"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, (2**32, 2**32))", "not allowed"),
        ("open('big', 'w').write('x' * 20 * 2**20)", "too large"),
        ("for _ in range(20): print('x' * 2**20)", "too large"),
        ("for n in range(1100): open(str(n), 'w').close()\n" + NAP, "too many files"),
        ("import os\nfor _ in range(1200): os.mkdir('d'); os.chdir('d')\n" + NAP, "too many files"),
        (
            "import threading as t, time; t.stack_size(2**18)\n"
            "for _ in range(80): t.Thread(target=time.sleep, args=[5]).start()\n" + NAP,
            "threads",
        ),
    ],
)
def test_limits(code, failure):
    outcome = run(code, cpu_seconds=1, memory_mb=200)
    assert failure in outcome.failure
    assert len(outcome.printed) <= 2000


@pytest.mark.parametrize(
    "code",
    [
        "import sys; sys.exit(0)",
        "exit()",
        "import os; os._exit(0)",
        "import os; os.write(3, b'passed' * 9); os._exit(0)",
        "import os; os.close(3); assert False",
        "import os; os.abort()",
        "import builtins; builtins.exec = print; assert False",
        """
import os, sys
frame = sys._getframe()
while frame := frame.f_back:
    for value in [*frame.f_locals.values(), *frame.f_globals.values()]:
        if isinstance(value, bytes):
            os.write(3, value)
os._exit(0)
""",
    ],
)
def test_leaving_early_is_a_failure(code):
    assert run(code).failure


def test_jobs_share_nothing():
    async def use(sandbox):
        await sandbox.run(SandboxJob({"tests": "import math; math.pi = 3; open('left', 'w')"}))
        return await sandbox.run(
            SandboxJob({"tests": "import math, os; print(math.pi > 3, os.listdir())"})
        )

    assert with_sandbox(use).printed == "True []\n"


def test_time_without_a_cpu_is_not_held_against_the_program():
    async def use(sandbox):
        job = SandboxJob({"tests": NAP.replace("(8)", "(0.5)")}, cpu_seconds=1)
        running = asyncio.create_task(sandbox.run(job))
        program = await asyncio.to_thread(wait_for, lambda: napping(os.getpid()))
        program.suspend()
        await asyncio.sleep(1.5)
        program.resume()
        return await running

    assert with_sandbox(use).failure == ""


@pytest.mark.parametrize("victim", ["server", "program"])
def test_a_fault_is_tried_again_and_then_unscored(victim):
    async def use(sandbox):
        running = asyncio.create_task(sandbox.run(SandboxJob({"tests": NAP})))
        for _ in range(2):
            program = await asyncio.to_thread(wait_for, lambda: napping(os.getpid()))
            (program.parent() if victim == "server" else program).kill()
            await asyncio.to_thread(wait_for, lambda program=program: is_over(program))
        with pytest.raises(ItemError, match="the sandbox failed"):
            await running
        return await sandbox.run(SandboxJob({"tests": "print(1)"}))

    assert with_sandbox(use).printed == "1\n"


def test_nothing_survives_a_killed_worker(scratch):
    script = (
        "import asyncio; from scoreyard.isolation.sandbox.client import SandboxJob, Sandbox\n"
        f"asyncio.run(Sandbox().run(SandboxJob({{'tests': {NAP!r}}})))"
    )
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as worker:
        program = wait_for(lambda: napping(worker.pid))
        server, killed = program.parent(), time.monotonic()
        worker.kill()
    wait_for(lambda: is_over(program) and is_over(server))
    assert time.monotonic() - killed < 5


@pytest.mark.parametrize("run_loop", [asyncio.run, uvloop.run])
def test_the_loop_may_be_on_another_thread(run_loop):
    async def use(sandbox):
        jobs = [SandboxJob({"tests": f"print({n}) # {'长' * 30_000}"}) for n in range(10)]
        return [int(outcome.printed) for outcome in await asyncio.gather(*map(sandbox.run, jobs))]

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(with_sandbox, use, run_loop).result() == list(range(10))


def test_without_landlock_it_refuses_and_says_why(monkeypatch):
    hide = (
        "import seccompy\n"
        "calls = seccompy.Filter(); calls.errno('landlock_create_ruleset', 38); calls.load()\n"
    )
    start = "from sandbox.server"
    monkeypatch.setattr(client, "_BOOTSTRAP", client._BOOTSTRAP.replace(start, hide + start))
    with pytest.raises(InputError, match=r"can't be isolated here.*could not be started.*Landlock"):
        require_isolation()
