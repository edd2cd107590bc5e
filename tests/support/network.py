"""Moves pytest, and so all that it starts, into a network namespace that has only loopback.

That takes Linux and root. Elsewhere the tests run on the machine's network, of which they use only loopback.
Each xdist worker gets a namespace of its own, so workers cannot take each other's ports.
"""

import ctypes
import socket
import struct
import sys

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def pytest_configure():
    if sys.platform == "linux" and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        import fcntl

        with socket.socket() as control:
            fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def pytest_report_header():
    return f"network interfaces: {', '.join(name for _, name in socket.if_nameindex())}"
