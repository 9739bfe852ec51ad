"""Corners of the providers' protocols, with their own clients."""

import json

import anthropic
import genai_prices
import openai
import pytest
import requests
from model_server import ModelServer, Raw, Say
from support import play

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.models.offered import offered_in, tool_checks
from chaosbench.attach.models.recognition import APIS, ModelRequest
from chaosbench.engine.episode import current
from chaosbench.scenario.prices import cost_of
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import provider_at, read_usage

USED = {"input_tokens": 5, "output_tokens": 5}
SHIPPED = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "shipped"}]}


@pytest.fixture(scope="module")
def running():
    with (
        ModelServer() as server,
        openai.OpenAI(base_url=server.url, api_key="k", max_retries=0) as server.openai,
        anthropic.Anthropic(base_url=server.origin, api_key="k", max_retries=0) as server.anthropic,
    ):
        yield server


@pytest.fixture
def server(running):
    running.asked.clear()
    return running


def faults(*names):
    return [{"channel": "model", "fault": name, "calls": [call]} for call, name in enumerate(names, 1) if name]


def response(*output, **more):
    return {"id": "resp_1", "model": "gpt-5", "status": "completed", "output": list(output), "usage": USED} | more


def storing_provider():
    """Keeps each response and conversation, and refuses a call with no output or an output with no call."""
    stored = {}

    def script(asked):
        place = asked.body.get("conversation") or asked.body.get("previous_response_id")
        items = [*stored.get(place, ()), *asked.body["input"]]
        calls, outputs = (
            {item["call_id"] for item in items if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        if calls != outputs:
            return Raw({"error": {"message": f"These don't match: {calls} {outputs}"}}, 400)
        name = f"resp_{len(stored)}"
        call = {
            "type": "function_call",
            "id": f"fc_{name}",
            "call_id": f"call_{name}",
            "name": "get_order",
            "arguments": "{}",
        }
        said = SHIPPED if any(item.get("output") == "shipped" for item in items) else call
        stored[name] = stored[asked.body.get("conversation", name)] = [*items, said]
        return Raw(response(said, id=name))

    return script


@pytest.mark.parametrize("chain", ["previous_response_id", "conversation"])
@pytest.mark.parametrize(
    "script", [faults("empty"), faults(None, "bad_tool_call"), faults("empty", "empty", "bad_tool_call")]
)
def test_a_stored_conversation_still_fits_after_a_fault(server, chain, script):
    def agent(text):
        new, link = [{"role": "user", "content": text}], {"conversation": "conv_1"} if chain == "conversation" else {}
        for _ in range(8):
            reply = server.openai.responses.create(model="gpt-5", input=new, **link)
            if reply.output_text:
                return reply.output_text
            link = link if chain == "conversation" else {chain: reply.id}
            calls = [item for item in reply.output if item.type == "function_call"]
            new = [
                {
                    "type": "function_call_output",
                    "call_id": call.call_id,
                    "output": "shipped" if call.name == "get_order" else "unknown",
                }
                for call in calls
            ] or [{"role": "user", "content": "Go on."}]
        return "I gave up."

    server.script = storing_provider()
    episode = play(agent, script=script)
    assert (episode.answer, len(episode.faults)) == ("shipped", len(script))


def test_unknown_fields_survive_a_faulted_chat_stream(server):
    details = [{"type": "reasoning.encrypted", "data": "SIG", "index": 0}]
    call = {
        "index": 0,
        "id": "t",
        "type": "function",
        "function": {"name": "get", "arguments": '{"a": 1}'},
        "extra_content": {"k": "KEPT"},
    }
    deltas = [{"reasoning_details": details}, {"tool_calls": [call]}, {}]
    choices = [
        {"index": 0, "delta": delta, "finish_reason": None if delta else "tool_calls", "own": "MINE"}
        for delta in deltas
    ]
    server.script = lambda asked: Raw(
        [b": waiting\n\n", *({"choices": [choice]} for choice in choices), b"data: [DONE]\n\n"]
    )
    create = server.openai.chat.completions.create
    answer = play(
        lambda text: str(list(create(model="m", messages=[], stream=True))), script=faults("bad_tool_call")
    ).answer
    assert all(word in answer for word in ("SIG", "KEPT", "MINE"))


def test_citations_and_a_callers_name_survive_a_faulted_anthropic_stream(server):
    citation = {
        "type": "char_location",
        "cited_text": "CITED",
        "document_index": 0,
        "start_char_index": 0,
        "end_char_index": 1,
    }
    use = {"type": "tool_use", "id": "t", "name": "get", "input": {}, "caller": {"type": "direct"}}
    server.script = lambda asked: Raw([
        {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": USED}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "citations_delta", "citation": citation}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Yes"}},
        {"type": "content_block_start", "index": 1, "content_block": use},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ])  # fmt: skip

    def agent(text):
        with server.anthropic.messages.stream(model="m", messages=[], max_tokens=9) as events:
            text, call = events.get_final_message().content
        return f"{text.text} {text.citations[0].cited_text} {call.name} {call.caller.type}"

    assert play(agent, script=faults("bad_tool_call")).answer == "Yes CITED get_v2 direct"


@pytest.mark.parametrize("stream", [False, True])
def test_a_custom_tool_call_is_recorded_faulted_and_keeps_its_type(server, stream):
    body = response(
        {"type": "custom_tool_call", "id": "c", "call_id": "call_1", "name": "sql", "input": "SELECT * FROM orders"}
    )
    server.script = lambda asked: Raw([{"type": "response.completed", "response": body}] if stream else body)

    def agent(text):
        reply = server.openai.responses.create(model="gpt-5", input=text, stream=stream)
        [item] = (list(reply)[-1].response if stream else reply).output
        return json.dumps([item.type, getattr(item, "input", None)])

    assert "SELECT * FROM orders" in play(agent).steps[1].output_digest
    assert json.loads(play(agent, script=faults("empty")).answer) == ["message", None]
    kind, cut = json.loads(play(agent, script=faults("truncated")).answer)
    assert (kind, "SELECT * FROM order".startswith(cut)) == ("custom_tool_call", True)


def test_a_custom_chat_call_and_a_shell_call_keep_their_types(server):
    call = {"id": "1", "type": "custom", "custom": {"name": "sql", "input": "SELECT * FROM orders"}}
    server.script = lambda asked: Raw({"choices": [{"message": {"tool_calls": [call]}}]})
    create = server.openai.chat.completions.create
    episode = play(
        lambda text: create(model="m", messages=[]).choices[0].message.tool_calls[0].custom.input,
        script=faults("truncated"),
    )
    assert "SELECT * FROM order".startswith(episode.answer)
    server.script = lambda asked: Raw(response({"type": "shell_call", "call_id": "1", "action": {"commands": ["ls"]}}))
    episode = play(
        lambda text: server.openai.responses.create(model="m", input=text).output[0].type, script=faults("truncated")
    )
    assert episode.answer == "shell_call"
    assert json.loads(episode.steps[1].original_digest)["tool_calls"][0]["name"] == "shell"


def test_a_background_response_is_one_call_that_ends_with_its_last_poll(server):
    def agent(text):
        reply = server.openai.responses.create(model="gpt-5", input=text, background=True)
        while reply.status in ("queued", "in_progress"):
            reply = server.openai.responses.retrieve(reply.id)
        return reply.output_text or "nothing"

    server.script = lambda asked: Raw(response(status="queued", usage=None))
    server.other = lambda asked: Raw(
        response(SHIPPED) if len(server.asked) % 3 == 0 else response(status="in_progress")
    )
    episode = play(agent)
    assert (episode.answer, episode.model_calls, episode.tokens) == ("shipped", 1, 10)
    assert play(agent, limits={"tokens": 9, "spend_usd": 1}).outcome == "hit_limit"
    assert play(agent, script=faults("empty")).answer == "nothing"


def test_counting_tokens_and_conversations_pass_but_a_help_desks_conversations_do_not(server):
    def agent(text):
        counted = server.anthropic.messages.count_tokens(model="m", messages=[]).input_tokens
        return f"{counted} {server.openai.conversations.create().id}"

    server.other = lambda asked: Raw({"input_tokens": 9, "id": "conv_1"})
    episode = play(agent)
    assert (episode.answer, episode.model_calls, episode.setup_problems) == ("9 conv_1", 0, ())
    server.asked.clear()
    assert play(lambda text: requests.post(f"{server.origin}/conversations", json={}).text).setup_problems
    assert not server.asked


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_call_that_the_check_refuses_never_reaches_the_agent(server, stream):
    heard, checked = [], []

    def check(episode, offered, calls):
        checked.append(([tool.name for tool in offered], [call["name"] for call in calls]))
        return "not that one" if calls else None

    def agent(text):
        tools = [{"type": "function", "name": "refund"}]
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Exception, match=r"not that one|Connection"):
            patch.setitem(tool_checks, current.get().harness, check)
            heard.extend(server.openai.responses.create(model="m", input=text, tools=tools, stream=stream))
        return "refused"

    server.script = lambda asked: Say("On it.", [("refund", {"order": "A-17"})])
    assert play(agent).answer == "refused"
    assert checked == [(["refund"], []), (["refund"], ["refund"])]
    assert "A-17" not in str(heard)


@pytest.mark.parametrize(
    ("api", "fields"),
    list(
        zip(
            APIS,
            [
                {
                    "tools": [{"type": "function", "function": {"name": "f", "parameters": {"a": 1}}}],
                    "web_search_options": {},
                    "tool_choice": {"function": {"name": "f"}},
                },
                {
                    "tools": [
                        {"type": "function", "name": "f", "parameters": {"a": 1}},
                        {"type": "mcp", "server_label": "s"},
                    ],
                    "tool_choice": {"name": "f"},
                },
                {
                    "tools": [{"name": "f", "input_schema": {"a": 1}}, {"type": "web_search_20250305", "name": "s"}],
                    "tool_choice": {"name": "f"},
                },
                {
                    "tools": [{"functionDeclarations": [{"name": "f", "parameters": {"a": 1}}]}, {"googleSearch": {}}],
                    "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["f"]}},
                },
                {
                    "toolConfig": {
                        "tools": [
                            {"toolSpec": {"name": "f", "inputSchema": {"json": {"a": 1}}}},
                            {"systemTool": {"name": "s"}},
                        ],
                        "toolChoice": {"tool": {"name": "f"}},
                    }
                },
                {
                    "parameters": {
                        "tools": [{"function": {"name": "f", "parameters": {"a": 1}}}],
                        "enable_search": True,
                        "tool_choice": {"function": {"name": "f"}},
                    }
                },
            ],
            strict=True,
        )
    ),
)
def test_each_api_shows_its_offered_tools(api, fields):
    own, hosted = offered_in(ModelRequest(api, Request("POST", "http://models.example", {}), fields))
    assert (own.name, own.schema, own.hosted, own.forced) == ("f", {"a": 1}, False, True)
    assert (hosted.hosted, hosted.forced) == (True, False)


@pytest.mark.parametrize(
    ("address", "flavor", "model", "usage"),
    [
        (
            "api.anthropic.com",
            "default",
            "claude-sonnet-4-5",
            {"cache_creation_input_tokens": 9000, "cache_creation": {"ephemeral_1h_input_tokens": 9000}, **USED},
        ),
        ("api.anthropic.com", "default", "claude-sonnet-4-5", {"server_tool_use": {"web_search_requests": 5}, **USED}),
        (
            "api.x.ai",
            "chat",
            "grok-4",
            {"prompt_tokens": 100, "completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 2000}},
        ),
        (
            "api.openai.com",
            "chat",
            "gpt-4o-audio-preview",
            {"prompt_tokens": 900, "completion_tokens": 10, "prompt_tokens_details": {"audio_tokens": 800}},
        ),
        ("openrouter.ai", "chat", "deepseek/deepseek-chat", {"prompt_tokens": 100, "completion_tokens": 10}),
        ("openrouter.ai", "chat", "z-ai/glm-4.6", {"prompt_tokens": 100, "completion_tokens": 10}),
        ("api.groq.com", "default", "openai/gpt-oss-120b", {"prompt_tokens": 100, "completion_tokens": 10}),
    ],
)
def test_a_cost_is_what_the_price_tables_own_reader_makes_it(address, flavor, model, usage):
    body, url = {"model": model, "usage": usage}, f"https://{address}/v1"
    expected = genai_prices.extract_usage(body, provider_api_url=url, api_flavor=flavor).calc_price().total_price
    assert cost_of(read_usage(body, provider=provider_at(url)), {}) == pytest.approx(float(expected))


def test_counts_that_lie_in_lists_are_read_as_the_price_tables_own_reader_reads_them():
    by_kind = [{"modality": "TEXT", "tokenCount": 100}, {"modality": "AUDIO", "tokenCount": 800}]
    counts = {"promptTokenCount": 900, "candidatesTokenCount": 10, "promptTokensDetails": by_kind}
    body = {"modelVersion": "gemini-2.5-flash", "usageMetadata": counts}
    usage, expected = read_usage(body, provider="google"), genai_prices.extract_usage(body, provider_id="google")
    assert usage.units["input_audio_tokens"] == 800
    assert cost_of(usage, {}) == pytest.approx(float(expected.calc_price().total_price))


@pytest.mark.parametrize("count", [True, -1, 1e13, float("nan"), None])
def test_a_count_that_cannot_be_right_is_no_count(count):
    assert read_usage({"prompt_tokens": 9, "completion_tokens": 1}).input == 9
    assert read_usage({"prompt_tokens": count, "completion_tokens": 1}) is None


def test_behind_a_gateway_thinking_is_counted_once_and_a_routers_name_has_a_price():
    counts = {"prompt_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 2000}, "total_tokens": 2110}
    assert [read_usage(counts | {"completion_tokens": shown}).output for shown in (10, 2010)] == [2010, 2010]
    assert cost_of(Usage("meta-llama/llama-3.3-70b-instruct", 1000, 1000, provider="openai"), {}) > 0
