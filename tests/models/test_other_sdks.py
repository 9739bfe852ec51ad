"""Google's, Amazon's and Alibaba's own clients, with made-up keys, against a scripted model on loopback."""

import json

import boto3
import botocore.config
import dashscope
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google import genai
from model_server import ModelServer, Raw, Refuse, Say
from support import play

from chaosbench.attach.models.aws_events import AwsSplitter, framed, opened

MODELS = {"gemini": "gemini-2.5-flash", "bedrock": "us.amazon.nova-pro-v1:0", "dashscope": "qwen-plus"}
every_way = pytest.mark.parametrize(("api", "stream"), [(api, stream) for api in MODELS for stream in (False, True)])


@pytest.fixture(scope="module")
def running():
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server.gemini = genai.Client(vertexai=False, api_key="a-private-key", http_options={"base_url": server.origin})
        server.bedrock = boto3.Session("made-up-id", "made-up-secret", region_name="us-east-1").client(
            "bedrock-runtime",
            endpoint_url=server.origin,
            config=botocore.config.Config(retries={"total_max_attempts": 1}),
        )
        yield server
        server.gemini.close()
        server.bedrock.close()
        dashscope.close_shared_sync_session()


@pytest.fixture
def server(running):
    running.asked.clear()
    running.script = lambda asked: Say("Looking it up.", [("get_order", {"order_id": "A-17"})], "I need the order.")
    return running


def gemini(server, stream, text):
    request = {"model": MODELS["gemini"], "contents": text, "config": {"automatic_function_calling": {"disable": True}}}
    models = server.gemini.models
    chunks = list(models.generate_content_stream(**request)) if stream else [models.generate_content(**request)]
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    calls = [[part.function_call.name, part.function_call.args] for part in parts if part.function_call]
    said = "".join(part.text or "" for part in parts if not part.thought)
    return said, calls, chunks[-1].candidates[0].finish_reason == "MAX_TOKENS"


def bedrock(server, stream, text):
    request = {"modelId": MODELS["bedrock"], "messages": [{"role": "user", "content": [{"text": text}]}]}
    if not stream:
        reply = server.bedrock.converse(**request)
        blocks = reply["output"]["message"]["content"]
        calls = [[block["toolUse"]["name"], block["toolUse"]["input"]] for block in blocks if "toolUse" in block]
        return "".join(block.get("text", "") for block in blocks), calls, reply["stopReason"] == "max_tokens"
    said, calls, cut_short = "", [], None
    for event in server.bedrock.converse_stream(**request)["stream"]:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": use}}}:
                calls.append([use["name"], ""])
            case {"contentBlockDelta": {"delta": {"toolUse": use}}}:
                calls[-1][1] += use["input"]
            case {"contentBlockDelta": {"delta": {"text": piece}}}:
                said += piece
            case {"messageStop": {"stopReason": reason}}:
                cut_short = reason == "max_tokens"
    return said, [[name, json.loads(arguments)] for name, arguments in calls], cut_short


def generation(server, text, **options):
    messages = [{"role": "user", "content": text}]
    address = f"{server.origin}/api/v1"
    reply = dashscope.Generation.call(
        "qwen-plus", messages=messages, api_key="a-private-key", base_address=address, **options
    )
    replies = list(reply) if options.get("stream") else [reply]
    if replies[-1].status_code != 200:
        raise RuntimeError(replies[-1].code)
    return replies


def qwen(server, stream, text):
    replies = generation(server, text, result_format="message", stream=stream, incremental_output=stream or None)
    choices = [reply.output.choices[0] for reply in replies]
    calls = [call["function"] for choice in choices for call in choice.message.get("tool_calls", ())]
    said = "".join(choice.message.content for choice in choices)
    return said, [[call["name"], call["arguments"]] for call in calls], choices[-1].finish_reason == "length"


def ask(server, api, stream, text):
    return json.dumps({"gemini": gemini, "bedrock": bedrock, "dashscope": qwen}[api](server, stream, text))


def episode_of(server, api, stream, fault=None, **scenario):
    script = [{"channel": "model", "fault": fault}] if fault else []
    prices = {"qwen-plus": {"input": 0.4, "output": 1.2}}
    return play(lambda text: ask(server, api, stream, text), script=script, prices=prices, **scenario)


@every_way
def test_a_call_passes_through_and_is_recorded_and_priced(server, api, stream):
    episode = episode_of(server, api, stream)
    assert episode.answer == ask(server, api, stream, "outside any run")
    step = episode.steps[1]
    assert (episode.tokens, step.usage.model) == (15, MODELS[api])
    assert step.usage.provider == {"gemini": "google", "bedrock": "aws"}.get(api, api)
    assert episode.cost_usd == pytest.approx({"gemini": 15.5e-6, "bedrock": 24e-6, "dashscope": 10e-6}[api])
    assert step.reasoning == "I need the order.\nLooking it up."
    assert "Please help." in step.input_digest
    assert "A-17" in step.output_digest


@every_way
def test_dirty_faults_arrive_in_the_apis_own_form(server, api, stream):
    good = json.loads(ask(server, api, stream, "outside any run"))
    seen = {
        name: json.loads(episode_of(server, api, stream, name).answer)
        for name in ("empty", "truncated", "bad_tool_call")
    }
    assert seen["empty"] == ["", [], False]
    assert seen["truncated"][2] is True
    assert seen["truncated"][1] != good[1]
    assert seen["bad_tool_call"][1] not in (good[1], [])


@every_way
def test_failing_faults_raise_the_sdks_own_errors(server, api, stream):
    errors = {
        "gemini": ["ServerError: 500", "ClientError: 429 RESOURCE_EXHAUSTED", "ReadError"],
        "bedrock": ["InternalServerException", "ThrottlingException", ("ConnectionClosedError", "ProtocolError")],
        "dashscope": [
            "RuntimeError: InternalError",
            "RuntimeError: Throttling",
            ("ConnectionError", "ChunkedEncodingError"),
        ],
    }
    for fault, error in zip(("error", "rate_limit", "stream_cut"), errors[api], strict=True):
        script = [{"channel": "model", "fault": fault, "calls": [1, 2, 3]}]  # a client may try again by itself
        episode = play(lambda text: ask(server, api, stream, text), script=script)
        assert episode.error.startswith(error), episode.error
        assert bool(episode.tokens) == bool(server.asked) == (fault == "stream_cut")


@every_way
def test_a_real_429_is_waited_out_and_limits_hold(server, api, stream):
    server.script = lambda asked: Refuse(429) if len(server.asked) == 1 else Say("Hi", tokens=(900, 200))
    episode = episode_of(server, api, stream, limits={"tokens": 1000, "spend_usd": 1})
    assert (episode.outcome, episode.model_calls, episode.tokens, len(server.asked)) == ("hit_limit", 1, 1100, 2)


@every_way
def test_a_mocked_model_answers_in_the_apis_own_form(server, api, stream):
    reply = {"text": "好的", "tool_calls": [{"name": "get_order", "arguments": {"order_id": "B-2"}}]}
    episode = episode_of(server, api, stream, models={MODELS[api]: {"returns": reply}})
    said, [[name, arguments]], _ = json.loads(episode.answer)
    assert (said, name, episode.tokens, server.asked) == ("好的", "get_order", None, [])
    assert "B-2" in str(arguments)


def test_a_bedrock_request_arrives_with_its_signature_whole_even_when_sent_again(server):
    server.script = lambda asked: Refuse(503) if len(server.asked) == 1 else "Hi"
    episode_of(server, "bedrock", True, limits={"spend_usd": 1})
    assert len(server.asked) == 2
    signer = SigV4Auth(Credentials("made-up-id", "made-up-secret"), "bedrock", "us-east-1")
    for asked in server.asked:
        fields = dict(part.split("=") for part in asked.headers["authorization"].split(" ", 1)[1].split(", "))
        headers = {name: asked.headers[name] for name in fields["SignedHeaders"].split(";")}
        request = AWSRequest("POST", server.origin + asked.path, headers, asked.content)
        request.context["timestamp"] = asked.headers["x-amz-date"]
        signed = signer.string_to_sign(request, signer.canonical_request(request))
        assert signer.signature(signed, request) == fields["Signature"]


def aws_event(name, payload, kind="event"):
    return framed({f":{kind}-type": name, ":message-type": kind}, json.dumps(payload | {"p": "abcd"}).encode())


def test_a_bedrock_stream_in_small_pieces_with_a_cache_and_a_throttling_in_its_middle(server):
    def delta(index, **delta):
        return aws_event("contentBlockDelta", {"contentBlockIndex": index, "delta": delta})

    usage = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 100, "totalTokens": 115}
    start = {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "t", "name": "get_order"}}}
    events = [aws_event("messageStart", {"role": "assistant"}), delta(0, text="Look"), delta(0, text="ing")]
    events += [
        aws_event("contentBlockStart", start),
        delta(1, toolUse={"input": '{"a"'}),
        delta(1, toolUse={"input": ": 1}"}),
    ]
    events += [
        aws_event("messageStop", {"stopReason": "tool_use"}),
        aws_event("metadata", {"usage": usage, "metrics": {"latencyMs": 1}}),
    ]
    throttled = [*events[:2], aws_event("throttlingException", {"message": "Slow down"}, "exception")]
    server.script = lambda asked: Raw(
        events if server.asked[1:] else throttled, content_type="application/vnd.amazon.eventstream"
    )
    episode = episode_of(server, "bedrock", True)
    assert json.loads(episode.answer) == ["Looking", [["get_order", {"a": 1}]], False]
    assert json.loads(episode.steps[1].output_digest)["tool_calls"][0]["arguments"] == '{"a":1}'
    assert (episode.steps[1].usage.input, episode.steps[1].usage.cached) == (110, 100)
    for size in (1, 7, 1000):
        stream, splitter = b"".join(events), AwsSplitter()
        assert [
            frame for at in range(0, len(stream), size) for frame in splitter.feed(stream[at : at + size])
        ] == events
    assert opened(events[0][:-1] + b"\0") is None


def test_geminis_thoughts_are_counted_and_their_signature_survives_a_fault(server):
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 700, "totalTokenCount": 715}
    call = {"functionCall": {"name": "get_order", "args": {"order_id": "A-17"}}, "thoughtSignature": "U0lH"}
    chunks = [{"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in ("Look", "ing")]
    chunks.append({"candidates": [{"content": {"parts": [call]}, "finishReason": "STOP"}], "usageMetadata": usage})
    server.script = lambda asked: Raw(chunks)

    def agent(text):
        stream = server.gemini.models.generate_content_stream(model="gemini-2.5-flash", contents=text)
        return str([(part.text, part.thought_signature) for chunk in stream for part in chunk.parts])

    episode = play(agent, script=[{"channel": "model", "fault": "bad_tool_call"}])
    assert episode.answer == "[('Looking', None), (None, b'SIG')]"
    assert (episode.tokens, [step.usage.reasoning for step in episode.steps if step.usage]) == (715, [700])


def test_a_prompt_that_gemini_blocks_is_the_agents_to_handle(server):
    server.script = lambda asked: Raw(
        {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9}}
    )
    episode = play(lambda text: server.gemini.models.generate_content(model="m", contents=text).text or "I can't.")
    assert (episode.answer, episode.error, episode.tokens) == ("I can't.", None, 9)


@pytest.mark.parametrize("incremental", [True, False])
def test_dashscopes_plain_text_streams_add_up_whether_they_repeat_or_not(server, incremental):
    def script(asked):
        pieces = ["订单", "已发货"] if asked.body["parameters"].get("incremental_output") else ["订单", "订单已发货"]
        outputs = [
            {"text": text, "finish_reason": reason} for text, reason in zip(pieces, ("null", "stop"), strict=True)
        ]
        return Raw([{"output": output, "usage": {"input_tokens": 9, "output_tokens": 4}} for output in outputs])

    def agent(text):
        return generation(server, text, stream=True, incremental_output=incremental or None)[-1].output.text

    server.script = script
    episode = play(agent)
    assert (json.loads(episode.steps[1].output_digest)["text"], episode.tokens) == ("订单已发货", 13)
    assert play(agent, script=[{"channel": "model", "fault": "truncated"}]).answer in ("订", "订单", "订单已")


@pytest.mark.parametrize("stream", [False, True])
def test_dashscopes_newer_client(server, stream):
    def agent(text):
        with dashscope.Client(api_key="a-private-key", base_url=f"{server.origin}/api/v1", protocol="native") as client:
            reply = client.chat.completions.create(
                model="qwen-plus", messages=[{"role": "user", "content": text}], stream=stream
            )
            return (
                "".join(chunk.choices[0].delta.content or "" for chunk in reply)
                if stream
                else reply.choices[0].message.content
            )

    server.script = lambda asked: "It has shipped."
    episode = play(agent, script=[{"channel": "model", "fault": "truncated"}])
    assert "It has shipped.".startswith(episode.answer)
    assert (server.asked[0].api, episode.tokens, 3 < len(episode.answer) < 15) == ("dashscope", 15, True)
