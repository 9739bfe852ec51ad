"""Contains sockets: as a name is looked up, as they connect, and as they send, since some were opened on import."""

import _socket
import gc
import ipaddress
import os
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import wraps
from types import ModuleType
from typing import Any

import psutil

from chaosbench.attach.containment.callers import called_from, users_line
from chaosbench.attach.containment.refusals import container, is_listed, needs_no_stop, refusal_of, refuse
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.patches import patched

# A host and a port, or the path of a Unix socket and None.
type Peer = tuple[str, int | None]

ANY_HOST = "*"
# Where Python code has connected to, by which the connections of native code are told apart.
reached_from_python: set[Peer] = set()
_names_of: dict[str, set[str]] = {}  # by IP address
_resolved: set[str] = set()
_listeners: dict[int, tuple[int, int]] = {}  # by port, the descriptor and the inode


def peer_of(address: Any) -> Peer | None:
    """Give None for what leads nowhere: the other end of a socket pair, or an address of the kernel's."""
    if isinstance(address, str | bytes | os.PathLike):
        path = os.fsdecode(address).replace("\0", "@")
        return (path if path.startswith("@") else os.path.abspath(path), None) if path else None
    if isinstance(address, tuple) and len(address) > 1 and isinstance(address[0], str | bytes):
        port = int(address[1]) if str(address[1]).isdigit() else 0
        return os.fsdecode(address[0]).lower().removeprefix("::ffff:") or "localhost", port
    return None


def shown(peer: Peer) -> str:
    host, port = peer
    return host if not port else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def names_of(peer: Peer) -> list[str]:
    """Give all that a list of hosts may call the peer."""
    host, port = peer
    return [name for known in (host, *_names_of.get(host, ())) for name in (known, shown((known, port)))]


def is_allowed(harness: Harness, peer: Peer) -> bool:
    allowed = harness.scenario.allow_hosts
    if peer[1] is not None and _is_ip(peer[0]) and not is_listed(names_of(peer), allowed):
        for entry in set(allowed) - _resolved:  # a connection that was opened on import shows only its address
            _resolved.add(entry)
            if not ("*" in entry or entry.startswith(("/", "[", "@"))):
                with suppress(OSError, UnicodeError):
                    name = entry.partition(":")[0]
                    _remember(name, socket.getaddrinfo(name, None))
    return is_listed(names_of(peer), allowed)


def is_inbound(own_address: Any) -> bool:
    """Whether a socket with this local address was accepted by a server in this process."""
    if not isinstance(own_address, tuple):
        return bool(own_address)  # a client's end of a Unix socket has no name
    if not _still_listens(own_address[1]):  # listing them reads the whole machine's table
        for each in psutil.Process().net_connections("tcp"):
            with suppress(OSError):  # it was closed meanwhile
                if each.status == psutil.CONN_LISTEN and each.laddr:
                    _listeners[each.laddr.port] = each.fd, os.fstat(each.fd).st_ino
    return _still_listens(own_address[1])


def _still_listens(port: int) -> bool:
    with suppress(KeyError, OSError):
        descriptor, inode = _listeners[port]
        return os.fstat(descriptor).st_ino == inode
    return False


def open_sockets() -> list[socket.socket]:
    kinds = [socket.socket]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return [held for held in gc.get_referrers(*kinds) if type(held) in kinds and held.fileno() >= 0]


def on_connect(sock: socket.socket, address: Any) -> None:
    if sock.type == socket.SOCK_DGRAM:  # nothing leaves until it sends, and programs do this to learn their address
        reached_from_python.update(filter(None, [peer_of(address)]))
    else:
        _check(address)


def on_send_to(sock: socket.socket, address: Any) -> None:
    _check(address)


def _check(address: Any) -> None:
    if peer := peer_of(address):
        if (harness := container()) and not is_allowed(harness, peer):
            raise _refusal(harness, peer)
        reached_from_python.add(peer)


def _refusal(harness: Harness, peer: Peer) -> OSError:
    # A logging handler's thread writes what the run has already read, and masked.
    if needs_no_stop(harness, current.get(), names_of(peer)) or called_from("logging.handlers"):
        return ConnectionRefusedError(f"{shown(peer)} is not allowed")
    problem = refusal_of(f"A connection to {shown(peer)}", users_line(), "allow_hosts", shown(peer))
    return ConnectionRefusedError(refuse(harness, problem))


def _is_ip(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _check_lookup(host: Any, port: Any, flags: int) -> None:
    """A name that can't be resolved never gets as far as connecting, and would pass for the agent's failure."""
    if host and port and not flags & socket.AI_PASSIVE and not _is_ip(os.fsdecode(host)):
        _check((host, port))


def _remember(host: Any, answers: list[Any]) -> list[Any]:
    for *_, address in answers if host else ():
        _names_of.setdefault(address[0], set()).add(os.fsdecode(host).lower())
    return answers


def _checking_sends(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def send_if_allowed(sock: socket.socket, *data: Any, **options: Any) -> Any:
        if harness := container():
            try:
                peer = peer_of(sock.getpeername())
            except OSError:  # it is not connected, which `send` will say
                peer = None
            if peer and not is_allowed(harness, peer) and not is_inbound(sock.getsockname()):
                raise _refusal(harness, peer)
        return send(sock, *data, **options)

    return send_if_allowed


@contextmanager
def containing_sockets() -> Iterator[None]:
    look_up = _socket.getaddrinfo

    def look_up_if_allowed(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
        _check_lookup(host, port, flags)
        return _remember(host, look_up(host, port, family, type, proto, flags))

    senders = {socket.socket: ("send", "sendall", "sendmsg", "sendfile"), ssl.SSLSocket: ("send", "write")}
    with ExitStack() as stack:
        stack.enter_context(patched(_socket, "getaddrinfo", look_up_if_allowed))
        for owner, names in senders.items():
            for name in (name for name in names if hasattr(owner, name)):
                stack.enter_context(patched(owner, name, _checking_sends(getattr(owner, name))))
        yield


def before_loop_call(loop: type, method: str, check: Callable[..., None]) -> AbstractContextManager[None]:
    """Have a coroutine method of a loop ask `check` first, with the same arguments."""
    real = getattr(loop, method)

    async def checked(own: Any, *positional: Any, **named: Any) -> Any:
        check(*positional, **named)
        return await real(own, *positional, **named)

    return patched(loop, method, checked)


@contextmanager
def containing_uvloop_sockets(uvloop: ModuleType) -> Iterator[None]:
    """uvloop connects in C, and raises no audit event."""
    look_up = uvloop.Loop.getaddrinfo

    async def look_up_if_allowed(loop: Any, host: Any, port: Any, **options: Any) -> Any:
        _check_lookup(host, port, options.get("flags", 0))
        return _remember(host, await look_up(loop, host, port, **options))

    def check_host(protocol_factory: Any, host: Any = None, port: Any = None, **options: Any) -> None:
        _check((host, port))
        if host and not _is_ip(os.fsdecode(host)) and (peer := peer_of((ANY_HOST, port))):
            reached_from_python.add(peer)  # the loop looks the name up by itself

    def check_path(protocol_factory: Any, path: Any = None, **options: Any) -> None:
        _check(path)

    def check_datagrams(protocol_factory: Any, local_addr: Any = None, remote_addr: Any = None, **options: Any) -> None:
        _check(remote_addr)

    with (
        patched(uvloop.Loop, "getaddrinfo", look_up_if_allowed),
        before_loop_call(uvloop.Loop, "create_connection", check_host),
        before_loop_call(uvloop.Loop, "create_unix_connection", check_path),
        before_loop_call(uvloop.Loop, "create_datagram_endpoint", check_datagrams),
    ):
        yield
