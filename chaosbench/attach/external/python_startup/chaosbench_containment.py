"""Has a Python child ask the run before it opens a connection, a child process or a database file.

It runs in the agent's own Python, which may be old, and uses the standard library alone.
"""

from __future__ import annotations

import _socket
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_KEY, _PORT, _PROXY_PORT = os.environ["CHAOSBENCH_CONTAINMENT"].split()
_OURS = os.path.dirname(__file__)
_INSTALLED = (_OURS, os.path.dirname(os.__file__), os.path.dirname(sys.executable) + os.sep, "<")
# These ask what machine this is, or start copies of this process, which are contained in their turn.
_HARMLESS = ("platform", "uuid", "ctypes.util", "distro", "langsmith.env", "multiprocessing", "werkzeug._reloader")
_ADDRESS_CHARACTERS = set("0123456789.")

_allowed: set[tuple[str, ...]] = {("host", "127.0.0.1", _PORT), ("host", "127.0.0.1", _PROXY_PORT)}
_look_up = _socket.getaddrinfo


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _is_users(file: str) -> bool:
    return file == "<string>" or not (file.startswith(_INSTALLED) or "site-packages" in file or "dist-packages" in file)


def _ask(error: Callable[[str], Exception], kind: str, *details: str) -> None:
    if (kind, *details) in _allowed:
        return
    import json

    users = (frame for frame in _frames() if _is_users(frame.f_code.co_filename))
    line = next((f"{os.path.abspath(frame.f_code.co_filename)}:{frame.f_lineno}" for frame in users), "")
    run, answer = _socket.socket(), b""
    try:
        run.settimeout(None)
        run.connect(("127.0.0.1", int(_PORT)))
        run.sendall(json.dumps([_KEY, [kind, os.getcwd(), line, *details]]).encode() + b"\n")
        while piece := run.recv(1 << 16):
            answer += piece
    finally:
        run.close()
    if (said := json.loads(answer)) != "allowed":
        raise error(said)
    _allowed.add((kind, *details))


def _check_address(address: Any) -> None:
    if isinstance(address, (str, bytes, os.PathLike)):
        if address:
            _ask(ConnectionRefusedError, "host", os.fsdecode(address).replace("\0", "@"))
    elif isinstance(address, tuple) and isinstance(address[0], (str, bytes)):
        _ask(ConnectionRefusedError, "host", os.fsdecode(address[0]), str(address[1]))


def _on_connect(sock: Any, address: Any) -> None:
    if sock.type != _socket.SOCK_DGRAM:
        return _check_address(address)
    # Nothing leaves until it sends, and programs do this to learn their own address.
    kind: Any = getattr(sys.modules.get("socket"), "socket", None)
    for name in ("send", "sendall") if kind and "send" not in vars(kind) else ():
        setattr(kind, name, _checking_datagrams(getattr(kind, name)))
    return None


def _checking_datagrams(send: Callable[..., Any]) -> Callable[..., Any]:
    def send_if_allowed(sock: Any, *data: Any) -> Any:
        if sock.type == _socket.SOCK_DGRAM:
            _check_address(sock.getpeername())
        return send(sock, *data)

    return send_if_allowed


def _look_up_if_allowed(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
    """A name is asked about before it is looked up, and the answer holds for its addresses."""
    is_a_name = host and not (b":" in os.fsencode(host) or set(os.fsdecode(host)) <= _ADDRESS_CHARACTERS)
    if not (is_a_name and port) or flags & _socket.AI_PASSIVE:
        return _look_up(host, port, family, type, proto, flags)
    _check_address((host, port))
    answers = _look_up(host, port, family, type, proto, flags)
    _allowed.update(("host", str(address[0]), str(address[1])) for *_, address in answers)
    return answers


def _check_command(command: Any) -> None:
    frames = list(_frames())
    for frame in frames:
        if f"{frame.f_globals.get('__name__')}.".startswith(tuple(f"{module}." for module in _HARMLESS)):
            return
        if _is_users(frame.f_code.co_filename):
            break
    if not _is_a_launcher(frames):
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        _ask(PermissionError, "command", *map(os.fsdecode, words))


def _is_a_launcher(frames: list[FrameType]) -> bool:
    """Whether this is a program such as poetry, whose child is the agent. It has loaded none of the user's code."""
    # A console script is installed, wherever it lies.
    files = [frame.f_code.co_filename for frame in frames if not _is_in_bin(frame.f_code.co_filename)]
    loaded = (module for module in list(sys.modules.values()) if type(module) is type(sys))
    files += [vars(module).get("__file__") or "<" for module in loaded if module.__name__ != "sitecustomize"]
    return not any(_is_users(file) and not _is_in_bin(file) for file in files)


def _is_in_bin(file: str) -> bool:
    return os.path.basename(os.path.dirname(file)) == "bin" and not file.endswith(".py")


def _check_database(database: Any) -> None:
    _ask(sys.modules["_sqlite3"].OperationalError, "database", os.fsdecode(database))


_CHECKS: dict[str, Callable[..., None]] = {
    "socket.connect": _on_connect,
    "socket.sendto": lambda sock, address: _check_address(address),
    "socket.sendmsg": lambda sock, address: _check_address(address),
    "sqlite3.connect": _check_database,
    "subprocess.Popen": lambda program, words, *rest: _check_command(words),
    "os.posix_spawn": lambda program, words, *rest: _check_command(words),
    "os.exec": lambda program, words, *rest: _check_command(words),
    "os.system": lambda script: _check_command(["sh", "-c", script]),
}


def contain_uvloop(uvloop: Any) -> None:
    """uvloop connects and starts children in C, and raises no audit event."""

    def before(method: str, check: Callable[..., None]) -> None:
        real = getattr(uvloop.Loop, method)

        async def checked(loop: Any, protocol_factory: Any, *positional: Any, **named: Any) -> Any:
            check(*positional, **named)
            return await real(loop, protocol_factory, *positional, **named)

        setattr(uvloop.Loop, method, checked)

    async def look_up(loop: Any, host: Any, port: Any, **options: Any) -> Any:
        return await loop.run_in_executor(None, lambda: _look_up_if_allowed(host, port, **options))

    uvloop.Loop.getaddrinfo = look_up
    before("create_connection", lambda host=None, port=None, **options: _check_address((host, port)))
    before("create_unix_connection", lambda path=None, **options: _check_address(path))
    before("create_datagram_endpoint", lambda local_addr=None, remote_addr=None, **options: _check_address(remote_addr))
    before("subprocess_exec", lambda *words, **options: _check_command(words))
    before("subprocess_shell", lambda cmd, **options: _check_command(["sh", "-c", cmd]))


def contain() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHECKS:
            _CHECKS[event](*arguments)

    _socket.getaddrinfo = _look_up_if_allowed
    sys.addaudithook(audit)
