"""Tells whether the driver that owns a run is still there."""

import secrets
import socket
import time

import psutil

SILENCE_SECONDS = 30
"""A driver that has not written for this long counts as dead, wherever it is."""


def new_owner() -> str:
    """Return a new owner id for this process: host name, pid, start time and a random part."""
    process = psutil.Process()
    return f"{socket.gethostname()} {process.pid} {process.create_time()} {secrets.token_hex(4)}"


def is_alive(owner: str | None, updated: float) -> bool:
    """Whether a run's driver is still running.

    A wrong "no" is safe: once the run is taken over, the old owner's writes are refused.
    """
    if owner is None or time.time() - updated > SILENCE_SECONDS:
        return False
    host, pid, started, _ = owner.rsplit(" ", 3)
    if host != socket.gethostname():
        return True
    try:
        process = psutil.Process(int(pid))
        # Start times are derived from the boot time, which moves when the clock is set.
        return abs(process.create_time() - float(started)) < 5 and process.status() != "zombie"
    except psutil.Error:
        return False
