"""Refuse every address but loopback, before any packet is sent.

The root conftest.py runs this file, and puts its folder on PYTHONPATH for the tests' subprocesses.
"""

import ipaddress
import socket
import sys


def _is_local(host):
    text = host.decode() if isinstance(host, bytes) else host
    if text in (None, "", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _audit(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address = arguments[1]
        host = address[0] if isinstance(address, tuple) else None  # Else a Unix socket.
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = None if arguments[0] == socket.gethostname() else arguments[0]
    else:
        return
    if not _is_local(host):
        # Not an OSError, which the code under test would take for being offline.
        raise RuntimeError(f"Tests contact nothing but loopback, and this one tried {host!r}.")


sys.addaudithook(_audit)
