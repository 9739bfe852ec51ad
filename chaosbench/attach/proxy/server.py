"""The proxy's server: it works out what each request is, and hands it to the adapter for that."""

import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from aiohttp import web

from chaosbench.attach.containment.refusals import refuse_host
from chaosbench.attach.http.dispatch import is_allowed
from chaosbench.attach.http.tool_calls import call_tool
from chaosbench.attach.mcp.over_http import is_mcp, relay_mcp, serve_mcp
from chaosbench.attach.models.other_traffic import hold_to_limits
from chaosbench.attach.models.recognition import recognise
from chaosbench.attach.models.relay import call_model
from chaosbench.attach.proxy.addresses import (
    Addresses,
    Destination,
    Episodes,
    RequestTarget,
    Unattributed,
    proxy_user,
)
from chaosbench.attach.proxy.authority import Authority, ca_files
from chaosbench.attach.proxy.bodies import read_start
from chaosbench.attach.proxy.connections import LONGEST_HEADER, Connections
from chaosbench.attach.proxy.names import Names
from chaosbench.attach.proxy.plain_tools import serve_tools
from chaosbench.attach.proxy.relay import pass_on, relay
from chaosbench.attach.proxy.response_writer import ResponseWriter
from chaosbench.attach.proxy.transit import WireTransit, deliver
from chaosbench.attach.proxy.tunnels import Tunnel, TunnellingServer
from chaosbench.attach.proxy.upstream import Outbound
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput, EpisodeOver
from chaosbench.scenario.addresses import host_names, web_url
from chaosbench.trace.text import describe

_BACKLOG = 4096
_SHUTDOWN_SECONDS = 0.5
# aiohttp would log the raw bytes of a bad request, and they may hold a credential.
_SILENT = logging.Logger("chaosbench.proxy", logging.CRITICAL + 1)


class Proxy:
    """It forwards to `upstream`, to `others` and to what the scenario declares, and nowhere else.

    An `authority` makes it the proxy of a child of ours: it opens HTTPS, and takes model calls for any host.
    `trusted` are the files of authorities for real upstreams, by default those that the environment names.
    """

    def __init__(
        self,
        harness: Harness,
        episodes: Episodes,
        *,
        upstream: str | None = None,
        others: Iterable[str] = (),
        episode_headers: Iterable[str],
        authority: Authority | None = None,
        trusted: tuple[Path, ...] = (),
    ) -> None:
        self._authority = authority
        self._trusted = trusted or ca_files(os.environ)
        self.harness = harness
        self.addresses = Addresses(harness.scenario, upstream, others, episode_headers)
        self._episodes = episodes
        self._names = Names(harness.redactor)

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[str]:
        """Gives its host and port."""
        server = self._server = TunnellingServer(
            self._handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=_SILENT,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
        )
        runner = web.ServerRunner(server, shutdown_timeout=_SHUTDOWN_SECONDS)
        async with Connections(self._trusted) as self._connections:
            await runner.setup()
            try:
                try:
                    await web.TCPSite(runner, host, port, backlog=_BACKLOG).start()
                except OSError as error:
                    reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                    raise BadInput(f"Can't listen on {host}:{port}: {reason}. Use another port or host.") from None
                self.addresses.own = f"{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
                yield self.addresses.own
            finally:
                await runner.cleanup()

    async def control(self, request: web.BaseRequest, body: bytes, writer: ResponseWriter) -> None:
        await writer.refuse(404, "the ratio is set by the run.")

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        writer = ResponseWriter(request)
        try:
            await self._route(request, writer)
        except Unattributed as problem:
            await writer.refuse(409, str(problem))
        except EpisodeOver:
            await writer.refuse(410, "this episode is over.")
        except ConnectionError, web.RequestPayloadError:
            writer.cut()
        except Exception as error:
            self.harness.note(f"The proxy broke with {describe(error)}")
            raise
        return writer.outcome

    async def _route(self, request: web.BaseRequest, writer: ResponseWriter) -> None:
        headers = request.headers
        if request.method == "CONNECT":
            await self._connect(request, writer)
            return writer.cut()
        if "Sec-WebSocket-Key" in headers:
            await writer.refuse(501, "WebSockets are not relayed. Connect to the upstream itself for them.")
            return writer.cut()
        try:
            target = self.addresses.target(request, self._server.tunnels.get(request.protocol))
        except ValueError as problem:
            return await writer.refuse(400, str(problem))
        start = b""
        if request.body_exists:
            if headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            start = await read_start(request.content)
        if target.door == "ratio":
            return await self.control(request, start, writer)
        destination = None if target.door else self.addresses.destination(request.method, target)
        outbound = Outbound(self._connections, request, destination.url if destination else "", start)
        if destination and not destination.tool and self._is_mcp_server(destination, outbound):
            return await relay_mcp(self._episodes, target.episode, self.harness, outbound, writer)
        if target.door == "mcp":
            return await serve_mcp(self._episodes, target.episode, self.harness, outbound, writer)
        if self._authority and destination and self._is_background(target, destination):
            return await pass_on(outbound, writer)
        episode = self._episodes.enter(target.episode)
        try:
            if target.door == "tools":
                name = unquote(target.path.partition("?")[0].strip("/"))
                await serve_tools(episode, name, outbound, writer)
            elif destination:
                await self._forward(episode, target, destination, outbound, writer)
            else:
                await self._refuse_path(episode, request.method, target, writer)
        finally:
            self._episodes.leave(episode)

    def _is_mcp_server(self, destination: Destination, outbound: Outbound) -> bool:
        if self.addresses.mcp_urls and destination.url.partition("?")[0].rstrip("/") in self.addresses.mcp_urls:
            return True
        return self._is_upstream(destination) and is_mcp(outbound)

    def _is_background(self, target: RequestTarget, destination: Destination) -> bool:
        """Whether a service is reaching an allowed host between its episodes."""
        is_ours = destination.tool or destination.configured or self._episodes.running(target.episode)
        return not is_ours and is_allowed(self.harness, destination.url)

    def _is_upstream(self, destination: Destination) -> bool:
        upstream = self.addresses.upstream
        return upstream is not None and destination.configured and destination.url.startswith(upstream)

    async def _forward(
        self,
        episode: LiveEpisode,
        target: RequestTarget,
        destination: Destination,
        outbound: Outbound,
        writer: ResponseWriter,
    ) -> None:
        method, transit = outbound.request.method, WireTransit(outbound)
        if name := destination.tool:
            tool, values = self.harness.scenario.tools[name], destination.path_values or {}
            if tool.is_mocked:
                await deliver(call_tool(episode, name, values, transit), writer)
            else:
                await relay(episode, name, values, outbound, writer)
        elif (destination.configured or self._authority) and (asked := await recognise(transit)):
            await deliver(call_model(episode, asked, transit, under_test=not self.addresses.upstream), writer)
        elif self._is_upstream(destination):
            await relay(episode, *self._names.of(method, target.path.partition("?")[0]), outbound, writer)
        elif is_allowed(self.harness, destination.url):
            if not await deliver(hold_to_limits(episode, transit), writer):
                await pass_on(outbound, writer)
        else:
            await writer.refuse(403, refuse_host(episode, *host_names(destination.url)))

    async def _refuse_path(
        self, episode: LiveEpisode, method: str, target: RequestTarget, writer: ResponseWriter
    ) -> None:
        name, _ = self._names.of(method, target.path.partition("?")[0] or "/")
        problem = f"{name} matched no tool and was refused. Declare it under `tools`, with `http:`."
        episode.setup_problem(problem)
        await writer.refuse(404, problem)

    async def _connect(self, request: web.BaseRequest, writer: ResponseWriter) -> None:
        place, key = request.raw_path.lower(), proxy_user(request)
        try:
            url = urlsplit(web_url(f"https://{place}"))
            host, is_known = url.hostname or "", self.addresses.knows(place)
            if not self._authority:
                await writer.refuse(403, self._why_no_tunnel(self._episodes.enter(key), host, place, is_known))
            elif not is_known and is_allowed(self.harness, url.geturl()):
                self._server.relay_tunnel(request, host, url.port or 443)
            else:
                distrusted = partial(self._distrusted, key, host)
                tunnel_for = lambda scheme: Tunnel(web_url(f"{scheme}://{place}"), key)  # noqa: E731
                self._server.open_tunnel(request, host, tunnel_for, self._authority, distrusted)
        except ValueError:
            await writer.refuse(400, "CONNECT takes a host and a port.")

    def _why_no_tunnel(self, episode: LiveEpisode, host: str, place: str, is_known: bool) -> str:
        try:
            if not is_known:
                return refuse_host(episode, host, place)
            problem = (
                f"A request went straight to {host}, where faults can't reach it, and was refused. HTTPS is opened "
                "only for an agent that the run starts: give its `command`, or send it to /_chaosbench/via/HOST."
            )
            episode.setup_problem(problem)
            return problem
        finally:
            self._episodes.leave(episode)

    def _distrusted(self, key: str | None, host: str) -> None:
        if episode := self._episodes.running(key):
            episode.setup_problem(
                f"The agent's client for {host} did not trust the run's certificate. Let it read SSL_CERT_FILE, "
                "or give it that base URL in a variable under `base_urls`."
            )
