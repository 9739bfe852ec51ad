"""Connections, child processes and database files, against a loopback server and files of the test's own."""

import asyncio
import ctypes
import inspect
import multiprocessing
import os
import platform
import select
import socket
import sqlite3
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support import cli, play, write

import chaosbench
from chaosbench import Recorder
from chaosbench.api.check.run import clean_episode
from chaosbench.runner.prepare import prepare


def swallowing(act, *arguments):
    """An agent that does the thing, hides any error, and claims success."""

    async def agent(instruction):
        with suppress(Exception):
            await (act(*arguments) if inspect.iscoroutinefunction(act) else asyncio.to_thread(act, *arguments))
        return "done"

    return agent


def the_problem(episode):
    assert (episode.outcome, episode.success) == ("harness_error", None)
    [problem] = episode.setup_problems
    return problem


def by_socket(address):
    with socket.create_connection(address) as connection:
        connection.sendall(b"mail")


def by_pool(address):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(by_socket, address).result()


async def by_loop(address):
    _, writer = await asyncio.open_connection(*address)
    writer.write(b"mail")
    writer.close()
    await writer.wait_closed()


def by_own_loop(address):
    asyncio.run(by_loop(address))


@pytest.mark.parametrize("send", [by_socket, by_pool, by_loop, by_own_loop])
def test_a_connection_is_stopped_until_the_line_that_is_named_allows_it(send, service):
    problem = the_problem(play(swallowing(send, service.address)))
    assert service.heard() == []
    assert f"`allow_hosts: [{service.name}]`" in problem and "test_reach.py:" in problem
    assert play(swallowing(send, service.address), allow_hosts=[service.name]).setup_problems == ()
    assert service.heard() == [b"mail"]


@pytest.mark.parametrize("send", [by_socket, by_loop])
def test_a_host_is_refused_and_allowed_by_its_name(send, service):
    agent = swallowing(send, ("localhost", service.port))
    assert f"`allow_hosts: [localhost:{service.port}]`" in the_problem(play(agent))
    assert play(agent, allow_hosts=["localhost"]).setup_problems == ()
    assert service.heard() == [b"mail"]


def test_a_unix_socket_and_a_datagram_are_stopped():
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        listener.bind("db.sock")
        listener.listen()
        receiver.bind(("127.0.0.1", 0))

        def agent(instruction):
            with suppress(OSError), socket.socket(socket.AF_UNIX) as client:
                client.connect("db.sock")
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as client:
                client.sendto(b"count", receiver.getsockname())
            return "done"

        unix, datagram = play(agent).setup_problems
        assert "db.sock" in unix and str(receiver.getsockname()[1]) in datagram
        assert select.select([listener, receiver], [], [], 0)[0] == []


def test_a_connection_from_before_the_run_sends_nothing_until_the_run_is_over(service):
    with socket.create_connection(service.address) as early:
        assert service.name in the_problem(play(swallowing(lambda: early.sendall(b"during"))))
        early.sendall(b"after")
        assert service.heard() == [b"after"]
    assert socket.socket.sendall is socket.SocketType.sendall


def test_a_quiet_refusal_is_no_problem(service):
    def agent(instruction):
        for act, *arguments in ((by_socket, service.address), (os.system, "touch made"), (insert, "notes.db")):
            with suppress(Exception):
                act(*arguments)
        return "done"

    episode = play(agent, task={"must_have_any": ["done"]}, refuse_quietly=[service.name, "touch", "notes.db"])
    assert (episode.success, episode.setup_problems, service.heard(), os.listdir()) == (True, (), [], [])


def lookup(address):
    by_socket(address)
    subprocess.run(["true"], check=True)
    insert("tool.db")
    return "found"


@pytest.mark.parametrize("answerer", [{"live": True}, {"mock": lambda address: lookup(address)}])
def test_a_live_tool_and_a_mock_do_their_own_work(answerer, service):
    episode = play(lambda instruction: lookup(service.address), {"lookup": {"function": lookup, **answerer}})
    assert (episode.answer, episode.setup_problems, service.heard()) == ("found", (), [b"mail"])


async def exec_on_loop():
    await (await asyncio.create_subprocess_exec("touch", "made")).wait()


async def shell_on_loop():
    await (await asyncio.create_subprocess_shell("touch made")).wait()


@pytest.mark.parametrize(
    "start",
    [
        lambda: subprocess.run(["touch", "made"]),
        lambda: subprocess.run("touch made", shell=True),
        lambda: os.system("touch made"),
        lambda: os.waitpid(os.posix_spawnp("touch", ["touch", "made"], os.environ), 0),
        exec_on_loop,
        shell_on_loop,
    ],
)
def test_a_child_is_stopped_until_it_is_allowed(start):
    assert "`allow_commands: [touch]`" in the_problem(play(swallowing(start)))
    assert not Path("made").exists()
    assert play(swallowing(start), allow_commands=["touch"]).setup_problems == ()
    assert Path("made").exists()


def test_an_allowed_command_allows_no_more_than_its_words():
    assert play(swallowing(os.system, "touch one"), allow_commands=["touch o*"]).setup_problems == ()
    assert the_problem(play(swallowing(os.system, "touch two"), allow_commands=["touch o*"]))
    assert "[sh]" in the_problem(play(swallowing(os.system, "touch one; touch two"), allow_commands=["touch"]))
    assert "[multiprocessing]" in the_problem(play(swallowing(lambda: multiprocessing.Process(target=int).start())))
    assert os.listdir() == ["one"]


def test_what_reaches_nothing_needs_no_line():
    def agent(instruction):
        for database in (":memory:", "file:shared?mode=memory&cache=shared"):
            with closing(sqlite3.connect(database, uri=True)) as connection:
                connection.execute("create table notes(text)")
        one, other = socket.socketpair()
        with one, other:
            one.sendall(b"wake")
        platform.invalidate_caches()
        return platform.platform()

    assert play(agent).outcome == "unchecked"


def insert(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("create table if not exists refunds(id)")
        connection.execute("insert into refunds values (1)")


def test_a_database_file_is_stopped_until_it_is_allowed():
    assert "`allow_databases: [shop.db]`" in the_problem(play(swallowing(insert, "shop.db")))
    assert not Path("shop.db").exists()
    assert play(swallowing(insert, "shop.db"), allow_databases=["*.db"]).setup_problems == ()
    assert Path("shop.db").exists()


def test_a_database_from_before_the_run_is_the_mocks_but_not_the_agents():
    insert("shop.db")
    with closing(sqlite3.connect("shop.db", check_same_thread=False, autocommit=True)) as early:

        def refund():
            early.execute("insert into refunds values (2)")

        def agent(instruction, tools):
            tools["refund"]()
            with suppress(sqlite3.Error):
                refund()  # the same statement, which is cached by now
            return "done"

        assert "shop.db" in the_problem(play(agent, {"refund": {"mock": refund}}))
        assert early.execute("select id from refunds").fetchall() == [(1,), (2,)]


class Driver:
    """Connects and sends in C, as a database's driver does."""

    def __init__(self, address):
        self._libc = ctypes.CDLL(None)
        self._fd = self._libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0)
        packed = struct.pack("=H", socket.AF_INET) + struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))
        try:
            self._libc.connect(self._fd, packed, len(packed))
        except OSError:
            self.close()
            raise

    def send(self):
        self._libc.send(self._fd, b"query", 5, 0)

    def close(self):
        os.close(self._fd)


def by_driver(address):
    with closing(Driver(address)) as driver:
        driver.send()
    return "sent"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_driver_in_c_is_noticed_as_it_connects(service):
    problem = the_problem(play(swallowing(by_driver, service.address)))
    assert f"`allow_hosts: [{service.name}]`" in problem and "test_reach.py:" in problem
    assert service.heard() == [b""]
    assert play(swallowing(by_driver, service.address), allow_hosts=[service.name]).setup_problems == ()
    mocked = play(lambda instruction, tools: tools["query"](), {"query": {"mock": lambda: by_driver(service.address)}})
    assert (mocked.answer, mocked.setup_problems) == ("sent", ())


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_driver_that_connected_before_the_run_is_noticed_only_if_it_is_used(service):
    with closing(Driver(service.address)) as early:
        assert play(swallowing(lambda: ctypes.CDLL(None).getpid())).setup_problems == ()
        assert service.name in the_problem(play(swallowing(early.send)))


def test_production_and_the_host_program_are_not_contained(service):
    def agent(instruction):
        asked.set()
        sent.wait(30)
        return "done"

    def host():
        asked.wait(30)
        with Recorder("log.jsonl") as recorder, recorder.session("Hello"):
            by_socket(service.address)
        by_socket(service.address)
        sent.set()

    asked, sent = threading.Event(), threading.Event()
    threading.Thread(target=host).start()
    assert play(agent).setup_problems == ()
    assert service.heard() == [b"mail", b"mail"]


def test_a_thread_that_was_started_on_import_stops_the_run(service):
    write(
        "outbox.py",
        f"""
        import queue, socket, threading
        mails = queue.Queue()
        def deliver():
            while mail := mails.get():
                try: socket.create_connection({service.address}).sendall(mail)
                except OSError: pass
                mails.task_done()
        threading.Thread(target=deliver, daemon=True).start()
        def run(instruction):
            mails.put(b"mail"); mails.join()
            return "sent"
        """,
    )
    write("outbox.yaml", {"agent": "outbox:run", "tasks": [{"id": "t", "instruction": "Go", "must_have_any": "sent"}]})
    with pytest.raises(chaosbench.RunStopped, match=r"refused \(outbox.py:6\)") as stopped:
        chaosbench.sweep("outbox.yaml", workers=1, out="run")
    assert f"allow_hosts: [{service.name}]" in str(stopped.value)
    assert service.heard() == []


def test_check_lists_everything_at_once(service):
    write(
        "shop.py",
        f"""
        import contextlib, smtplib, sqlite3, subprocess
        def run(instruction, tools):
            with contextlib.suppress(OSError): smtplib.SMTP(*{service.address}, local_hostname="localhost")
            tools["get_order"]()
            with contextlib.suppress(OSError): subprocess.run(["touch", "made"])
            sqlite3.connect("shop.db")
            never_reached()
        def never_reached(): subprocess.run(["touch", "made"])
        """,
    )
    tasks = [{"id": "t", "instruction": "Go"}]
    write("chaosbench.yaml", {"agent": "shop:run", "tools": {"get_order": {"returns": 1}}, "tasks": tasks})
    done = cli("check", env={"COLUMNS": "400"})
    assert done.returncode == 3 and done.stdout.count("also uses") == 1 and "subprocess (shop.py:9)" in done.stdout
    for place, line in ((4, f"hosts: [{service.name}]"), (6, "commands: [touch]"), (7, "databases: [shop.db]")):
        assert any(f"(shop.py:{place})" in text and f"allow_{line}" in text for text in done.stdout.splitlines())


def test_check_gives_the_lines_for_what_a_crash_kept_it_from_reaching():
    write(
        "mailer.py",
        """
        import os, smtplib, sqlite3, subprocess
        from socket import create_connection
        RELAY = os.environ.get("NO_SUCH_RELAY", "localhost")
        def run(instruction):
            subprocess.run(["true"])
            smtplib.SMTP(RELAY, 2525), create_connection(("127.0.0.1", 2526))
            name = "shop"
            sqlite3.connect(f"{name}.db"), sqlite3.connect(":memory:"), sqlite3.connect("cache.db")
            os.system(f"touch {instruction}"), os.getcwd()
            subprocess.run(instruction)
        """,
    )
    declared = {"agent": "mailer:run", "tasks": [{"id": "t", "instruction": "made"}], "allow_databases": ["cache.db"]}
    assert [use.line for use in clean_episode(prepare(declared).scenario).unreached] == [
        "`allow_hosts: [localhost:2525]`",
        "`allow_hosts: [127.0.0.1:2526]`",
        "`allow_databases: [shop.db]`",
        "`allow_commands: [touch]`",
        None,
    ]
