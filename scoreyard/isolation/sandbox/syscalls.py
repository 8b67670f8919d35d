"""Linux calls that `os` lacks.

Python has `memfd_create` and `pidfd_open` only if the C library that it was built against did.
Portable builds, such as conda-forge's, use an old one, so these go to the running system's.
"""

import ctypes
import os

_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION = 0x20080522
_MFD_CLOEXEC = 1
_SYS_PIDFD_OPEN = 434  # On x86-64 and ARM64 alike. glibc names it only from 2.36.

_libc = ctypes.CDLL(None, use_errno=True)
_prctl = _libc.prctl  # Looked up once, rather than in every child.


def memfd_create(name: bytes) -> int:
    """Return the descriptor of a new file that lives in memory."""
    return _checked(_libc.memfd_create(name, _MFD_CLOEXEC))


def pidfd_open(pid: int) -> int:
    """Return a descriptor that turns readable when the process is over."""
    return _checked(_libc.syscall(*map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0))))


def set_parent_death_signal(number: int) -> None:
    """Have the kernel send this process a signal when its parent ends."""
    _checked(_prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number)))


def keep_capabilities(mask: int) -> None:
    """Drop each of this process's capabilities that is not in the mask."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    held = (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, held))
    kept = held[0] & mask
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
