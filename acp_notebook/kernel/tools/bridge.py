"""The stdio MCP server that an agent starts: it only pipes bytes to and from the kernel's socket."""

import os
import socket
import sys
import threading


def main(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as kernel:
        kernel.connect(path)

        def send() -> None:
            while data := os.read(0, 65536):
                kernel.sendall(data)
            kernel.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=send, daemon=True).start()
        while data := kernel.recv(65536):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
