"""Takes rights away from a process for good: capabilities, resources, files and system calls."""

import errno
import os
import resource
import signal
import sys
import termios
import zoneinfo
from collections.abc import Iterable
from contextlib import suppress
from fcntl import F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_GETFL, F_SETFD, F_SETFL

from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter, supported

from . import syscalls
from .job import SandboxJob

MAX_FILE_BYTES = 16 * 2**20
MAX_OPEN_FILES = 64

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
_EDIT = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_MAKE = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REFER
_OWN = _READ | _EDIT | _MAKE | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
_SYSTEM_PATHS = {
    **dict.fromkeys(("/lib", "/lib64", "/usr/lib", "/usr/lib64"), _READ),
    # The C library's time zones, and Python's.
    **dict.fromkeys(("/usr/share/zoneinfo", *zoneinfo.TZPATH), _READ),
    **dict.fromkeys(("/etc/ld.so.cache", "/dev/urandom"), AccessFS.READ_FILE),
    os.devnull: _EDIT,
}

# Whatever is not listed fails: sockets, new processes, signals to others, and the changes to a
# file's mode, owner or times that Landlock doesn't cover.
_HARMLESS_CALLS = """
    read write readv writev pread64 pwrite64 lseek close dup dup2 dup3 pipe pipe2 fsync fdatasync
    ftruncate stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir rename renameat renameat2 unlink unlinkat rmdir
    mmap munmap mremap mprotect brk futex set_robust_list rseq exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack alarm setitimer getitimer
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait pause
    getsockname sendto recvfrom nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday
    time times getpid getppid gettid getuid geteuid getgid getegid getrandom getrusage getrlimit
    setrlimit uname sysinfo sched_yield sched_getaffinity getcpu madvise
"""
_CLONE_THREAD = 0x10000
_CAP_DAC_OVERRIDE = 1 << 1
_AF_UNIX = _SOCK_STREAM = 1
_SOCKET_TYPE_MASK = 0xF


def _bits(index: int, mask: int, value: int) -> list[ArgCmp]:
    return [ArgCmp(index, CmpOp.MASKED_EQ, value, mask)]


def _system_call_filter() -> Filter:
    calls = Filter(default=Action.ERRNO | errno.EPERM)

    def allow(name: str, conditions: Iterable[ArgCmp] = ()) -> None:
        with suppress(ValueError):  # Newer architectures lack the older calls.
            calls.allow(name, args=list(conditions))

    for name in _HARMLESS_CALLS.split():
        allow(name)
    for name, flags in ("open", 1), ("openat", 2):
        # Before Linux 6.2, Landlock lets O_TRUNC empty a file that isn't opened for writing.
        allow(name, _bits(flags, os.O_TRUNC, 0))
        allow(name, _bits(flags, os.O_ACCMODE, os.O_WRONLY))
        allow(name, _bits(flags, os.O_ACCMODE, os.O_RDWR))
    for name, mode in ("mkdir", 1), ("mkdirat", 2):
        allow(name, _bits(mode, 0o700, 0o700))  # The server must be able to measure and remove it.
    for command in F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL:
        allow("fcntl", [ArgCmp(1, CmpOp.EQ, command)])
    for request in termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO:
        allow("ioctl", [ArgCmp(1, CmpOp.EQ, request)])
    allow("prlimit64", [ArgCmp(0, CmpOp.EQ, 0)])
    # asyncio needs a connected pair, which leads nowhere else.
    allow("socketpair", [ArgCmp(0, CmpOp.EQ, _AF_UNIX), *_bits(1, _SOCKET_TYPE_MASK, _SOCK_STREAM)])
    allow("clone", _bits(0, _CLONE_THREAD, _CLONE_THREAD))
    calls.errno("clone3", errno.ENOSYS)  # Its flags can't be inspected; libc falls back to clone.
    return calls


class Confinement:
    """The sandbox's restrictions: prepared once in the server, and entered by each child."""

    def __init__(self, libraries: Iterable[str]) -> None:
        self._server = os.getpid()
        if not supported():  # Also makes seccompy look for libc once, which takes milliseconds.
            raise OSError("the kernel has no seccomp filters")
        self._calls = _system_call_filter()
        _ = self._calls.program  # Compiled on first use, so here rather than in every child.
        paths = dict.fromkeys([*libraries, f"{sys.base_prefix}/lib"], _READ) | _SYSTEM_PATHS
        self._paths = {path: rights for path, rights in paths.items() if os.access(path, os.F_OK)}
        # Root keeps only the right to pass file modes, as Python may lie in another's folder.
        syscalls.keep_capabilities(_CAP_DAC_OVERRIDE)

    def file_rules(self, folder: str) -> Ruleset:
        """Return Landlock rules that allow reading libraries, and writing only in `folder`."""
        rules = Ruleset()
        for path, rights in (self._paths | {folder: _OWN}).items():
            rules.allow_path(path, rights)
        return rules

    def enter(self, job: SandboxJob, rules: Ruleset) -> None:
        """Apply the file rules, the job's limits and the system call filter to this process."""
        syscalls.set_parent_death_signal(signal.SIGKILL)
        if os.getppid() != self._server:
            raise OSError("the fork server has gone")
        rules.restrict()
        for limit, most in (
            (resource.RLIMIT_CPU, job.cpu_seconds),
            (resource.RLIMIT_AS, job.memory_mb * 2**20),
            (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
            (resource.RLIMIT_NOFILE, MAX_OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
        ):
            resource.setrlimit(limit, (most, most))
        self._calls.load()
