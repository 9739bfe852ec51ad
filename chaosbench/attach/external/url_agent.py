"""An agent that is a running service, spoken to in plain JSON or as an OpenAI-compatible model."""

import os
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from chaosbench.attach.callable_agent import conversation
from chaosbench.attach.external.agent_proxy import AgentFailed, AgentProxy
from chaosbench.attach.external.services import Copies, answers, running_copies
from chaosbench.attach.external.surroundings import surrounding
from chaosbench.attach.proxy.addresses import EPISODE_HEADER
from chaosbench.attach.proxy.authority import ca_files, verifying
from chaosbench.attach.proxy.bodies import read_start
from chaosbench.attach.proxy.connections import BROKEN
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import BadInput, EpisodeOver
from chaosbench.scenario.addresses import expanded
from chaosbench.scenario.agents import UrlSpec
from chaosbench.trace.text import as_data, as_text

_ANSWER_KEYS = ("answer", "output", "response", "reply", "text", "content", "message", "result")
_PLACEHOLDER = re.compile(r"\{(instruction|history|messages|episode)\}")
# These say that the scenario addresses the service wrongly, not that the agent failed.
_SET_UP_WRONGLY = (301, 302, 307, 308, 401, 403, 404, 405, 415, 422)
_CONNECT_SECONDS = 30
_IDLE_SECONDS = 1  # shorter than services keep an idle connection


@asynccontextmanager
async def url_agent(harness: Harness, spec: UrlSpec) -> AsyncIterator[Agent]:
    if not (spec.command or await answers(URL(spec.url))):
        origin = URL(spec.url).origin()
        raise BadInput(f"agent.url: nothing answers at {origin}. Start the service, or give its `command`.")
    proxy, copies = AgentProxy(harness, spec), None
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(proxy.listening(spec.proxy_host, spec.proxy_port or 0))
        if spec.command:
            surroundings = await stack.enter_async_context(surrounding(harness, spec, proxy))
            copies = await stack.enter_async_context(running_copies(harness, spec, surroundings, proxy.episodes))
        yield _UrlAgent(spec, proxy, await stack.enter_async_context(_new_session()), copies)


def _new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
    )


class _UrlAgent:
    def __init__(self, spec: UrlSpec, proxy: AgentProxy, session: aiohttp.ClientSession, copies: Copies | None) -> None:
        self._spec = spec
        self._copies = copies
        self._proxy = proxy
        self._session = session
        self._headers = expanded(spec.headers)
        if spec.speaks_openai:
            self._body = {"model": spec.model, "messages": "{messages}", **(spec.body or {})}
            self._answer = spec.answer or "choices.0.message.content"
        else:
            self._body = spec.body or {"instruction": "{instruction}", "history": "{history}", "episode": "{episode}"}
            self._answer = spec.answer or ""

    async def __call__(self, episode: LiveEpisode, text: str) -> Any:
        history = conversation(episode)
        with in_mock.set(True):
            copy = await self._copies.lease(episode) if self._copies else None
        with self._proxy.episodes.turn(episode, copy.key if copy else None) as key:
            values = {"instruction": text, "history": history, "episode": key}
            body = _filled(self._body, values | {"messages": [*history, {"role": "user", "content": text}]})
            try:
                status, reply = await self._post(episode, copy.url if copy else self._spec.url, key, body)
            except BaseException:
                if copy:
                    copy.discard()
                raise
        if status >= 300:
            if status in _SET_UP_WRONGLY:
                episode.setup_problem(f"The agent's service answered {status}. Check agent.url, headers and body.")
            raise AgentFailed(f"it answered {status}: {reply}")
        return self._answer_in(episode, reply)

    async def _post(self, episode: LiveEpisode, url: str, key: str, body: Any) -> tuple[int, str]:
        headers = {
            "Content-Type": "application/json",
            EPISODE_HEADER: key,
            "X-Chaosbench-Url": self._proxy.urls(key)["CHAOSBENCH_URL"],
            "traceparent": f"00-{key}-{secrets.token_hex(8)}-00",
            **self._headers,
        }
        url, data = url.replace("{episode}", key), as_text(body).encode(errors="replace")
        tls = verifying(ca_files(os.environ)) if url.startswith("https:") else True
        try:
            with in_mock.set(True):
                async with self._session.post(url, data=data, headers=headers, allow_redirects=False, ssl=tls) as reply:
                    return reply.status, (await read_start(reply.content)).decode("utf-8-sig", errors="replace")
        except aiohttp.ClientConnectorError as error:
            episode.end("harness_error", f"the agent's service could not be reached ({type(error).__name__})")
            raise EpisodeOver from None
        except BROKEN as error:
            raise AgentFailed(f"it gave no whole answer ({type(error).__name__})") from None

    def _answer_in(self, episode: LiveEpisode, text: str) -> Any:
        reply = as_data(text)
        if self._answer:
            answer = _at(reply, self._answer)
        elif isinstance(reply, str):
            quoted = as_data(f"[{reply}]") if reply.startswith('"') else None
            return quoted[0] if isinstance(quoted, list) and len(quoted) == 1 else reply
        elif isinstance(reply, dict) and "final_answer" in reply:
            return reply
        else:
            answer = next((found for key in _ANSWER_KEYS if isinstance(found := _at(reply, key), str)), None)
            if answer is None:
                episode.setup_problem("No answer was found in the service's reply. Say where it is, with agent.answer.")
        if not isinstance(answer, str):
            raise AgentFailed(f"its reply has no text at {self._answer or 'any usual key'}: {text}")
        usage = _at(reply, "usage")
        # Its own count stands only where none of its model calls came through the proxy.
        return {"final_answer": answer, "metrics": _added(episode, usage)} if isinstance(usage, dict) else answer


def _added(episode: LiveEpisode, usage: dict[str, Any]) -> dict[str, Any]:
    tokens = usage.get("total_tokens")
    return {"tokens": tokens + episode.reported_metrics.get("tokens", 0)} if isinstance(tokens, int) else {}


def _filled(template: Any, values: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


def _at(data: Any, place: str) -> Any:
    try:
        for part in place.split("."):
            data = data[int(part)] if isinstance(data, list) else data[part]
    except LookupError, TypeError, ValueError:
        return None
    return data
