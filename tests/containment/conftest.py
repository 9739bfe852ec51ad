import socket
import threading
from types import SimpleNamespace

import pytest


@pytest.fixture
def service():
    """A loopback server that stands for something real. `heard()` gives what each connection has sent to it."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setblocking(False)
    accepted, lock = {}, threading.Lock()

    def heard():
        with lock:
            while True:
                try:
                    connection, _ = listener.accept()
                except BlockingIOError:
                    break
                connection.setblocking(False)
                accepted[connection] = b""
            for connection in accepted:
                try:
                    accepted[connection] += connection.recv(1 << 16)
                except BlockingIOError:
                    continue
            return list(accepted.values())

    address = listener.getsockname()
    yield SimpleNamespace(address=address, port=address[1], name=f"127.0.0.1:{address[1]}", heard=heard)
    for each in (listener, *accepted):
        each.close()
