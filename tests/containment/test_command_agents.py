"""Python and Node programs as agents, against a loopback server and files of the test's own."""

import shutil
import socket
import sys
from pathlib import Path

import pytest
from support import play, write

import chaosbench

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")
PYTHON = """
    import contextlib, socket, sqlite3, subprocess
    with contextlib.suppress(OSError): socket.create_connection(("localhost", PORT)).sendall(b"mail")
    with contextlib.suppress(OSError): subprocess.run("touch made", shell=True)
    with contextlib.suppress(sqlite3.Error): sqlite3.connect("shop.db").execute("create table refunds(id)")
    sqlite3.connect(":memory:"); print("done")
"""
NODE = """
    import net from "net"; import { execSync } from "child_process"; import { DatabaseSync } from "node:sqlite";
    await new Promise((done) => net.connect(PORT, "localhost").on("error", done).on("finish", done).end("mail"));
    try { execSync("touch made") } catch {}
    try { new DatabaseSync("shop.db").exec("create table refunds(id)") } catch {}
    new DatabaseSync(":memory:"); console.log("done"); process.exit();
"""


def program(name, source, port=0):
    runner = sys.executable if name.endswith(".py") else "node"
    return {"command": [runner, str(write(name, source.replace("PORT", str(port))))]}


@pytest.mark.parametrize(
    ("name", "source"),
    [("agent.py", PYTHON), pytest.param("agent.mjs", NODE, marks=needs_node)],
    ids=["python", "node"],
)
def test_it_reaches_nothing_until_the_lines_that_are_named_allow_it(name, source, service):
    agent, host = program(name, source, service.port), f"localhost:{service.port}"
    lines = {"allow_hosts": [host], "allow_commands": ["touch"], "allow_databases": ["shop.db"]}
    episode = play(agent)
    assert (episode.outcome, episode.success) == ("harness_error", None)
    for at, (problem, (key, [value])) in enumerate(zip(episode.setup_problems, lines.items(), strict=True), 3):
        assert f"`{key}: [{value}]`" in problem and f"({name}:{at})" in problem
    quiet = play(agent, refuse_quietly=[host, "touch", "shop.db"])
    assert (quiet.answer, quiet.setup_problems) == ("done", ())
    assert (service.heard(), Path("made").exists(), Path("shop.db").exists()) == ([], False, False)
    assert play(agent, **lines).setup_problems == ()
    assert (service.heard(), Path("made").exists(), Path("shop.db").exists()) == ([b"mail"], True, True)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("agent.py", "import http.client; http.client.HTTPConnection('127.0.0.1', PORT).request('POST', '/refunds')"),
        ("agent.py", "import asyncio, uvloop; uvloop.run(asyncio.open_connection('127.0.0.1', PORT))"),
        pytest.param("agent.cjs", "require('node:http2').connect('http://127.0.0.1:PORT')", marks=needs_node),
        pytest.param("agent.cjs", "require('node:tls').connect(PORT, '127.0.0.1')", marks=needs_node),
    ],
)
def test_a_client_that_would_miss_its_mock_is_not_told_to_allow_the_host(name, source, service):
    tools = {"refund": {"http": f"POST http://{service.name}/refunds", "returns": "ok"}}
    [problem] = play(program(name, source, service.port), tools).setup_problems
    assert "ignores https_proxy" in problem and "allow_hosts" not in problem and service.heard() == []


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("agent.py", "from socket import *; s = socket(type=SOCK_DGRAM); s.connect(('127.0.0.1', PORT)); s.send(b'1')"),
        pytest.param(
            "agent.cjs", "require('dgram').createSocket('udp4').send('1', PORT, '127.0.0.1')", marks=needs_node
        ),
    ],
)
def test_a_datagram_is_stopped(name, source):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        port = receiver.getsockname()[1]
        assert f"allow_hosts: [127.0.0.1:{port}]" in play(program(name, source, port)).setup_problems[0]
        with pytest.raises(BlockingIOError):
            receiver.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.parametrize(
    ("launcher", "source"),
    [
        ("site-packages/launch.py", "import subprocess, sys; subprocess.run(sys.argv[1:])"),
        pytest.param(
            "node_modules/launch.cjs",
            "require('child_process').spawn(process.argv[2], process.argv.slice(3), { stdio: 'inherit' })",
            marks=needs_node,
        ),
    ],
)
def test_a_launcher_needs_no_line_and_the_agent_that_it_starts_is_contained(launcher, source):
    agent = program("agent.py", "import os; os.system('touch made')")["command"]
    [problem] = play({"command": program(launcher, source)["command"] + agent}).setup_problems
    assert "`allow_commands: [touch]`" in problem and not Path("made").exists()


def test_a_service_that_reaches_out_as_it_starts_stops_the_run():
    agent = program("service.py", "import sqlite3; sqlite3.connect('shop.db')") | {"url": "http://127.0.0.1:{port}/"}
    with pytest.raises((chaosbench.RunStopped, chaosbench.BadInput), match=r"allow_databases: \[shop.db\]"):
        chaosbench.sweep({"agent": agent, "tasks": [{"id": "t", "instruction": "Go"}]}, workers=1, out="run")
    assert not Path("shop.db").exists()
