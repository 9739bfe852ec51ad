"""What a command agent starts in place of a stdio server: it joins its standard streams to the worker's socket.

It is run as a script, with the standard library alone, so that it starts at once: bridge.py PORT EPISODE [COMMAND...]
"""

import json
import os
import socket
import sys
import threading
from contextlib import suppress


def main(port: str, episode: str, *command: str) -> None:
    worker = socket.create_connection(("127.0.0.1", int(port)))
    worker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    worker.sendall(json.dumps([episode, command]).encode() + b"\n")

    def send() -> None:
        with suppress(OSError):
            while data := os.read(0, 1 << 16):
                worker.sendall(data)
            worker.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    with suppress(OSError):
        while data := worker.recv(1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
