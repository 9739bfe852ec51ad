"""Whatever a model provider or an MCP peer sends, it is passed on or refused, and never breaks the call path."""

import asyncio
import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutation import with_one_change

from chaosbench.attach.http.events import encoded
from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import Reply, Transit, now
from chaosbench.attach.mcp import calls, messages
from chaosbench.attach.mcp.mock_server import respond
from chaosbench.attach.models.chat import Chat
from chaosbench.attach.models.messages import Messages
from chaosbench.attach.models.recognition import recognise
from chaosbench.attach.models.relay import call_model
from chaosbench.attach.models.responses import Responses
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.engine.sealing import seal
from chaosbench.runner.prepare import prepare
from chaosbench.trace.record import MODEL_SITE, FaultMet

SAID = {"text": "Hello", "tool_calls": [{"id": "c", "name": "find", "arguments": '{"q": 1}'}], "stop": "end"}
USED = {"input_tokens": 9, "output_tokens": 2}
BLANKS = {
    Chat(): {"choices": [{"message": {"reasoning": "Hm"}}]},
    Responses(): {"output": [{"type": "reasoning", "summary": [{"text": "Hm"}]}]},
    Messages(): {"content": [{"type": "thinking", "thinking": "Hm"}]},
}
REQUEST = {"model": "m", "messages": [{"role": "user"}], "input": "Hi", "stream": True, "stream_options": {"a": 1}}
TOOL_CALL = {"id": 1, "method": "tools/call", "params": {"name": "mocked", "arguments": {"q": 1}, "_meta": {"a": 1}}}
RESULT = {"content": [{"type": "text", "text": "{}"}, {"type": "image"}], "structuredContent": {"result": [1]}}
MODEL_FAULTS = st.sampled_from([None, "empty", "truncated", "bad_tool_call"])


@cache
def harness():
    tools = {"mocked": {"returns": {"a": 1}}, "real": {"mcp": True, "live": True}}
    declared = {"tools": tools, "tasks": [{"id": 1, "instruction": "Hi"}], "limits": {"tokens": 10**15}}
    return Harness(prepare(declared, to_run=False).scenario)


def episode_with(site, fault):
    job = Job("0", 0, 0, 0.0, only=(FaultMet(site, 1, fault),) if fault else ())
    return LiveEpisode(harness(), job, harness().scenario.tasks[0])


class Provider(Transit):
    method, blocking = "POST", True

    def __init__(self, api, request, reply):
        self.url, self._request, self._reply = f"https://model.example{api.path}", request, reply

    async def request(self):
        return Request(self.method, self.url, {}, json.dumps(self._request).encode())

    async def send(self, body=None):
        return self._reply


def ask_model(api, request, content_type, body, fault):
    episode = episode_with(MODEL_SITE, fault)
    provider = Provider(api, request, Reply(200, [("content-type", content_type)], body))
    if recognised := now(recognise(provider)):
        reply = now(call_model(episode, recognised, provider))
        now(reply.gather())
        record = seal(episode)
        assert record.outcome != "harness_error" or "really failed" in record.error
        return reply.body
    return None


@pytest.mark.parametrize("api", BLANKS, ids=lambda api: api.path)
@given(data=st.data(), fault=MODEL_FAULTS)
def test_a_models_reply(api, data, fault):
    body = json.dumps(data.draw(with_one_change(api.write(BLANKS[api] | {"usage": USED}, SAID)))).encode()
    seen = ask_model(api, REQUEST, "application/json", body, fault)
    assert seen == body or fault


@pytest.mark.parametrize("api", BLANKS, ids=lambda api: api.path)
@given(data=st.data(), fault=MODEL_FAULTS)
def test_a_models_stream(api, data, fault):
    events = data.draw(with_one_change(list(api.events(api.write(BLANKS[api] | {"usage": USED}, SAID)))))
    stream = b"".join(encoded(events))
    seen = ask_model(api, REQUEST | {"stream_options": {"include_usage": True}}, "text/event-stream", stream, fault)
    assert seen == stream or fault


@given(st.sampled_from(list(BLANKS)), with_one_change(REQUEST))
def test_a_models_request(api, request):
    body = json.dumps(api.write(BLANKS[api], SAID)).encode()
    assert ask_model(api, request, "application/json", body, None) in (None, body)


@given(with_one_change([TOOL_CALL, {"id": 2, "method": "initialize", "params": {"protocolVersion": "1"}}]))
def test_an_mcp_clients_messages(sent):
    for message in map(messages.parse, map(str.encode, map(json.dumps, sent))):
        if messages.is_tool_call(message):
            response = asyncio.run(calls.call_tool(episode_with("mocked", None), message, None))[1]
            assert response["id"] == message["id"]
        else:
            response = respond(harness(), message)
        assert response is None or len(messages.parse(messages.encode(response)).keys() & {"result", "error"}) == 1


@given(with_one_change({"id": 1, "result": RESULT}), st.sampled_from([None, "empty", "wrong_type", "injection"]))
def test_an_mcp_servers_result(response, fault):
    async def forward():
        return response

    episode = episode_with("real", fault)
    made_up = asyncio.run(calls.call_tool(episode, TOOL_CALL | {"params": {"name": "real"}}, forward))[1]
    assert seal(episode).outcome == "unchecked"
    assert made_up["result"]["content"] if fault else made_up is None
