import asyncio
import gzip
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import httpx2
import pytest
import requests

CUSTOMER = {"name": "Marguerite Okafor", "email": "m.okafor@realmail.org", "phone": "+1 415-555-0134", "pin": 482913}


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.seen.append((self.command, self.path))
        status, body = 200, {"path": self.path, "sent": sent, "cookie": self.headers.get("cookie")}
        if self.path.endswith("/refund"):
            self.server.state = "refunded"
        if self.path.startswith("/orders"):
            body = {"id": "ORD-1", "status": self.server.state, "customer": CUSTOMER}
            body["note"] = "Marguerite Okafor wrote from m.okafor@realmail.org"
        if self.path.startswith("/whoami"):
            body = {"heard": f"You are {self.headers['x-api-key']} {self.path.rpartition('=')[2]}"}
        if "missing" in self.path:
            status, body = 404, {"error": "no such order"}
        content = bytes(range(256)) * 24_000 if "big" in self.path else json.dumps(body).encode()
        content = gzip.compress(content, 1)
        self.send_response(status)
        self.send_header("set-cookie", "visit=1; Path=/")
        self.send_header("content-encoding", "gzip")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.seen, server.state, server.url = [], "paid", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Client:
    """Sends (method, url, options) requests in one session, and gives each (status, headers, body)."""

    def __init__(self, name):
        self.name = name
        self.library = {"httpx": httpx, "httpx2": httpx2, "requests": requests, "aiohttp": aiohttp}[name.split()[0]]
        self.timeout, self.broken = {
            "requests": lambda: (requests.ReadTimeout, requests.ConnectionError),
            "aiohttp": lambda: (TimeoutError, aiohttp.ClientConnectionError),
        }.get(name, lambda: (self.library.ReadTimeout, self.library.NetworkError))()

    async def __call__(self, *sent):
        if self.name == "aiohttp":
            async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
                return [await self._aiohttp(session, *request) for request in sent]
        if self.name.endswith("async"):
            async with self.library.AsyncClient(verify=False) as client:
                replies = [await client.request(method, url, **options) for method, url, options in sent]
        else:
            replies = await asyncio.to_thread(self._blocking, sent)
        return [(reply.status_code, reply.headers, reply.content) for reply in replies]

    def _blocking(self, sent):
        with requests.Session() if self.name == "requests" else self.library.Client(verify=False) as client:
            return [client.request(method, url, **options) for method, url, options in sent]

    async def _aiohttp(self, session, method, url, options):
        if "timeout" in options:
            options = options | {"timeout": aiohttp.ClientTimeout(options["timeout"])}
        async with session.request(method, url, **options) as reply:
            return reply.status, reply.headers, await reply.read()


@pytest.fixture(params=["httpx", "httpx async", "httpx2", "httpx2 async", "requests", "aiohttp"])
def client(request):
    return Client(request.param)


@pytest.fixture
def command_that_gets(shop):
    """A command agent that prints the shop's answers for some paths."""
    program = """
import sys, requests
for url in sys.argv[1:]:
    print(requests.get(url, headers={"X-Api-Key": "zq81hhw0x"}).text)
"""
    return lambda *paths: {"command": [sys.executable, "-c", program, *(shop.url + path for path in paths)]}
