"""Opens the service's port."""

import errno
import socket

from scoreyard.core.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise `InputError` if the address can't be used."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is taken. Choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # Connections inherit it. Without it a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
