"""What real clients make of our faults, and what becomes of a client that we don't fit."""

import subprocess
import sys

import aiohttp
import pytest
import requests
from support import cli, play, write
from urllib3.util import Retry

ORDER = "https://shop.example/order"


def first_call_meets(fault, agent, method="GET", **settings):
    tools = {"order": {"http": f"{method} {ORDER}", "returns": "shipped"}}
    script = [{"tool": "order", "fault": fault, "calls": [1]}]
    return play(agent, tools, script=script, noise={"tool": {fault: settings}})


def test_urllib3_can_read_a_retry_after_of_less_than_a_second():
    def agent(instruction):
        response = requests.get(ORDER)
        return f"{Retry().get_retry_after(response.raw)} {response.headers['retry-after-ms']}"

    assert first_call_meets("rate_limit", agent, retry_after=0.2).answer == "1 200"


@pytest.mark.parametrize(("method", "answer", "calls"), [("GET", "shipped", 2), ("POST", "reset", 1)])
def test_aiohttp_sends_only_a_get_again_after_a_disconnect(method, answer, calls):
    async def agent(instruction):
        try:
            async with aiohttp.ClientSession() as session, session.request(method, ORDER) as response:
                return await response.text()
        except aiohttp.ClientOSError:
            return "reset"

    episode = first_call_meets("disconnect", agent, method)
    assert (episode.answer, episode.intercepted) == (answer, calls)


@pytest.fixture
def old_urllib3():
    """A urllib3 in the working directory, with 1.26's signature at the place that we hook."""
    write(
        "urllib3.py",
        """
        import http.client
        __version__ = "1.26.20"
        class HTTPConnectionPool:
            def _make_request(self, conn, method, url, timeout=None, chunked=False, **more): ...
        class HTTPSConnectionPool:
            def _prepare_proxy(self, conn): ...
        def get(address):
            connection = http.client.HTTPConnection(address)
            connection.request("GET", "/orders")
            return str(connection.getresponse().status)
        """,
    )


def test_a_client_that_does_not_fit_is_a_setup_problem_that_names_its_version(old_urllib3, shop):
    write("old.py", f"import urllib3\ndef run(instruction): return urllib3.get('127.0.0.1:{shop.server_port}')")
    tools = {"orders": {"http": f"GET {shop.url}/orders", "returns": []}}
    write("chaosbench.yaml", {"agent": "old:run", "tools": tools, "tasks": [{"id": "t", "instruction": "Go"}]})
    done = cli("sweep", "--episodes", 1, "--to", 0.1)
    assert (done.returncode, shop.seen) == (2, [])
    assert "urllib3 1.26.20" in done.stderr and "Install urllib3 2.2 or later" in done.stderr


def test_under_the_recorder_it_is_only_a_warning(old_urllib3, shop):
    program = f"""
import chaosbench
with chaosbench.Recorder("log.jsonl") as recorder, recorder.session("Hello"):
    import urllib3
    print(urllib3.get("127.0.0.1:{shop.server_port}"))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "200\n")
    assert "urllib3 1.26.20" in done.stderr
