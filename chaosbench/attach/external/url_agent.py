"""An agent that is a running service, spoken to in plain JSON or as an OpenAI-compatible model."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from chaosbench.attach.callable_agent import conversation
from chaosbench.attach.external.agent_proxy import AgentFailed, AgentProxy
from chaosbench.attach.proxy.addresses import EPISODE_HEADER
from chaosbench.attach.proxy.bodies import read_start
from chaosbench.attach.proxy.upstream import BROKEN, new_session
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
_PROBE_SECONDS = 5


@asynccontextmanager
async def url_agent(harness: Harness, spec: UrlSpec) -> AsyncIterator[Agent]:
    await _probe(URL(spec.url))
    proxy = AgentProxy(harness, spec)
    async with proxy.listening(spec.proxy_host, spec.proxy_port or 0), new_session(decompress=True) as session:
        yield _UrlAgent(spec, proxy, session)


async def _probe(url: URL) -> None:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(url.host, url.port), _PROBE_SECONDS)
    except OSError:
        raise BadInput(f"agent.url: nothing answers at {url.origin()}. Start the service, or mend the URL.") from None
    writer.close()


class _UrlAgent:
    def __init__(self, spec: UrlSpec, proxy: AgentProxy, session: aiohttp.ClientSession) -> None:
        self._spec = spec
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
        with self._proxy.episodes.turn(episode) as key:
            values = {"instruction": text, "history": history, "episode": key}
            body = _filled(self._body, values | {"messages": [*history, {"role": "user", "content": text}]})
            status, reply = await self._post(episode, key, body)
        if status >= 300:
            if status in _SET_UP_WRONGLY:
                episode.setup_problem(f"The agent's service answered {status}. Check agent.url, headers and body.")
            raise AgentFailed(f"it answered {status}: {reply}")
        return self._answer_in(episode, reply)

    async def _post(self, episode: LiveEpisode, key: str, body: Any) -> tuple[int, str]:
        headers = {
            "Content-Type": "application/json",
            EPISODE_HEADER: key,
            "X-Chaosbench-Url": self._proxy.urls(key)["CHAOSBENCH_URL"],
            "traceparent": f"00-{key}-{secrets.token_hex(8)}-00",
            **self._headers,
        }
        url, data = self._spec.url.replace("{episode}", key), as_text(body).encode(errors="replace")
        token = in_mock.set(True)
        try:
            async with self._session.post(url, data=data, headers=headers, allow_redirects=False) as response:
                return response.status, (await read_start(response.content)).decode("utf-8-sig", errors="replace")
        except aiohttp.ClientConnectorError as error:
            episode.end("harness_error", f"the agent's service could not be reached ({type(error).__name__})")
            raise EpisodeOver from None
        except BROKEN as error:
            raise AgentFailed(f"it gave no whole answer ({type(error).__name__})") from None
        finally:
            in_mock.reset(token)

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
