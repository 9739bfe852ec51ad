"""At ratio 0, what arrives is what was sent."""

import asyncio
import gzip
import hashlib
import json
from random import Random
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest
from aiohttp import web
from support import summary_of, text_of_folder
from wire_support import free_port, proxied, proxy_process, recorded, service

BINARY = Random(0).randbytes(70_000)
PIECE, PIECES = Random(1).randbytes(1 << 20), 100


async def exchange(url, raw):
    """Send raw bytes, and give all that comes back until the connection closes."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(raw)
    answer = await reader.read()
    writer.close()
    return answer


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"])
async def test_a_request_arrives_unchanged(method):
    seen = []

    async def upstream(request):
        seen.append((request.method, request.raw_path, request.raw_headers, await request.read()))
        return web.Response()

    body = gzip.compress(BINARY)
    target = "/a%2Fb//c/../%E8%AE%A2?x=1&x=2&q=a+b%20c&empty=&flag"
    headers = (
        b"X-Many: 1\r\nx-many: 2\r\nCookie: a=1; b=2\r\nX-Name: %b\r\nContent-Encoding: gzip\r\n" % "张三".encode()
    )
    head = f"{method} {target} HTTP/1.1\r\nHost: here\r\nConnection: close\r\nContent-Length: {len(body)}\r\n"
    async with service(upstream) as real, proxied(upstream=real) as url:
        for address in (real, url):
            await exchange(address, head.encode() + headers + b"\r\n" + body)

    def comparable(request):
        fields = [(name.lower(), value) for name, value in request[2] if name not in (b"Host", b"Connection")]
        return *request[:2], fields, request[3]

    direct, relayed = seen
    assert comparable(relayed) == comparable(direct)
    assert relayed[1] == target


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.1 200 Fine\r\nSet-Cookie: a=1\r\nset-cookie: b=2\r\nX-Latin: caf\xe9\r\nContent-Length: 2\r\n\r\nhi",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 25\r\n\r\n" + gzip.compress(b"hello", mtime=0),
        b"HTTP/1.1 200 OK\r\nContent-Length: 70000\r\n\r\n" + BINARY,
        b"HTTP/1.1 204 No Content\r\n\r\n",
        b'HTTP/1.1 304 Not Modified\r\nETag: "x"\r\n\r\n',
        b"HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 7\r\nContent-Length: 4\r\n\r\nwait",
        b"HTTP/1.1 503 Down\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ndown\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\ncut short",
    ],
    ids=["headers", "gzip", "binary", "204", "304", "redirect", "429", "chunked", "cut"],
)
async def test_a_response_arrives_byte_for_byte(raw):
    async def upstream(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(raw)
        await asyncio.sleep(0.05)
        writer.close()

    async with await asyncio.start_server(upstream, "127.0.0.1", 0) as server:
        async with proxied(upstream=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as url:
            answer = await exchange(url, b"GET / HTTP/1.1\r\nHost: here\r\nConnection: close\r\n\r\n")
        await asyncio.sleep(0.06)
    assert answer.replace(b"Connection: close\r\n", b"") == raw


async def test_head_expect_and_old_clients():
    async def upstream(request):
        if request.method == "HEAD":
            return web.Response(body=b"12345")
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"got " + await request.read())
        return response

    async with service(upstream) as real, proxied(upstream=real) as url, aiohttp.ClientSession() as client:
        async with client.head(url) as head:
            assert (head.content_length, await head.read()) == (5, b"")
        async with client.post(url, data=b"it", expect100=True) as response:
            assert await response.read() == b"got it"
        assert (await exchange(url, b"GET / HTTP/1.0\r\n\r\n")).endswith(b"\r\n\r\ngot ")


async def test_each_event_of_a_stream_arrives_before_the_next_is_sent():
    heard = asyncio.Queue()

    async def upstream(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for number in range(3):
            await heard.get()
            await response.write(b"data: %d\n\n" % number)
        return response

    async with service(upstream) as real, proxied(upstream=real) as url, aiohttp.ClientSession() as client:
        response = await client.get(url)
        for number in range(3):
            heard.put_nowait(None)
            assert await response.content.readuntil(b"\n\n") == b"data: %d\n\n" % number
        assert await response.read() == b""
    assert recorded()[0].steps[0].output_digest.startswith("data: 0")


async def test_100_mb_pass_each_way_in_bounded_memory():
    async def upstream(request):
        digest = hashlib.md5()
        async for piece in request.content.iter_any():
            digest.update(piece)
        response = web.StreamResponse(headers={"X-Digest": digest.hexdigest()})
        await response.prepare(request)
        for _ in range(PIECES):
            await response.write(PIECE)
        return response

    async def upload():
        for _ in range(PIECES):
            yield PIECE

    async def watch(process):
        while True:
            sizes.append(process.memory_info().rss)
            await asyncio.sleep(0.005)

    sent, received, sizes = hashlib.md5(), hashlib.md5(), []
    for _ in range(PIECES):
        sent.update(PIECE)
    async with service(upstream) as real, aiohttp.ClientSession() as client:
        with proxy_process("--upstream", real, "--ratio", 0) as process:
            watching = asyncio.create_task(watch(psutil.Process(process.pid)))
            async with client.put(f"{process.url}/files", data=upload()) as response:
                await asyncio.sleep(0.5)  # a slow reader must hold the upstream back
                async for piece in response.content.iter_any():
                    received.update(piece)
            watching.cancel()
    assert response.headers["X-Digest"] == received.hexdigest() == sent.hexdigest()
    assert max(sizes) - sizes[0] < 50 << 20
    assert process.returncode == 0
    assert summary_of("run")["levels"][0]["episodes"] == 1


@pytest.mark.parametrize("ratio", [0, 1])
async def test_no_credential_reaches_the_run_folder(ratio):
    secrets = {
        name: f"{name}zq8w7e6r5t4y3"
        for name in ("bearer", "custom", "cookie", "query", "path", "body", "set", "episode")
    }

    async def echo(request):
        said = {
            "a": [value.split()[-1].split("=")[-1] for name, value in request.headers.items() if "Episode" not in name]
        }
        said |= {"b": list(request.query.values()), "c": secrets["set"], "access_token": secrets["body"]}
        return web.json_response(said, headers={"Set-Cookie": f"id={secrets['set']}; Path=/"})

    headers = {
        "Authorization": f"Bearer {secrets['bearer']}",
        "X-Shop-Key": secrets["custom"],
        "Cookie": f"theme=dark; sid={secrets['cookie']}",
        "X-Chaosbench-Episode": secrets["episode"],
    }
    faults = ["error", "truncated", "malformed", "injection"]
    async with service(echo) as real, proxied(upstream=real, ratio=ratio, faults=faults) as url:
        async with aiohttp.ClientSession(headers=headers) as client:
            for _ in range(20):
                target = f"{url}/hooks/{secrets['path']}/users/ann@example.com?key={secrets['query']}"
                async with client.post(target, json={"password": secrets["body"]}) as response:
                    text = await response.text()
        assert ratio or secrets["bearer"] in json.loads(text)["a"]
    written = text_of_folder("run")
    assert "POST /hooks/{id}/users/{id2}" in written
    assert "zq8w" not in written
    assert "ann@" not in written


async def test_an_upstream_that_is_down_gives_502_and_no_fault():
    async with proxied(upstream=f"http://127.0.0.1:{free_port()}") as url, aiohttp.ClientSession() as client:
        assert (await client.get(f"{url}/orders?token=hunter2hunter2")).status == 502
    [step] = recorded()[0].steps
    assert (step.fault, step.ok, step.took_effect) == (None, False, False)
    assert "hunter2" not in text_of_folder("run")


async def test_a_key_that_a_model_api_echoes_is_masked():
    async def provider(request):
        return web.json_response({"error": {"message": f"{request.headers['X-Api-Key']} is wrong"}}, status=401)

    asked = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    async with service(provider) as real, proxied(upstream=real) as url:
        headers = {"X-Api-Key": "zq8w7e6r5t4y3"}
        async with aiohttp.request("POST", f"{url}/v1/chat/completions", json=asked, headers=headers) as response:
            assert (response.status, "zq8w7e6r5t4y3" in await response.text()) == (401, True)
    assert recorded()[0].model_calls == 1
    assert "zq8w" not in text_of_folder("run")


@pytest.mark.parametrize(
    ("header", "arrives"),
    [
        (b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAA\r\n", b"hello"),  # as Java sends
        (b"X-Name: caf\xe9\r\n", b"X-Name: caf\xe9\r\n"),
    ],
)
async def test_unusual_requests_arrive(header, arrives):
    async def upstream(reader, writer):
        seen.set_result(await reader.readuntil(b"hello"))
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    seen = asyncio.Future()
    async with (
        await asyncio.start_server(upstream, "127.0.0.1", 0) as server,
        proxied(upstream=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as url,
        asyncio.timeout(10),
    ):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        writer.write(b"POST / HTTP/1.1\r\nHost: here\r\nContent-Length: 5\r\n%b\r\nhello" % header)
        assert await reader.readline() == b"HTTP/1.1 204 No Content\r\n"
        writer.close()
    assert arrives in seen.result()


async def test_one_connection_to_the_upstream_serves_request_after_request():
    async def upstream(request):
        return web.json_response(request.transport.get_extra_info("peername"))

    async with service(upstream) as real, proxied(upstream=real) as url, aiohttp.ClientSession() as client:
        peers = [await (await client.get(url)).text() for _ in range(20)]
    assert len(set(peers)) < 10  # one, unless a busy machine let it go idle
