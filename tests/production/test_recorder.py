import asyncio
import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from model_server import ModelServer, Say
from support import play, write

from chaosbench import Recorder, ToolError
from chaosbench.api.importing.run import import_traces
from chaosbench.errors import BadInput
from chaosbench.live import event_log

ADDRESS = "12 Harbour Lane, Leeds"


def logged():
    return [json.loads(line) for line in Path("log.jsonl").read_bytes().splitlines()]


def episodes(**options):
    return list(import_traces("log.jsonl", **options).run.episodes())


def run_script(source):
    script = write("app.py", source)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def test_a_session_is_written_as_redacted_events_and_imports_whole():
    with Recorder("log.jsonl", version="1.2.3.4", scenario={"tools": {"find": {"sensitive": ["address"]}}}) as recorder:

        @recorder.tool
        def find(name, limit=1):
            return {"address": ADDRESS, "notes": "x" * 2000, "balance": 4217}

        with recorder.session(f"I live at {ADDRESS}", session_id="bob@example.com", conversation_id=7) as session:
            assert find("Bob", limit=2)["address"] == ADDRESS
            session.model_call("m", {"prompt_tokens": 9, "completion_tokens": 1}, latency_ms=5)
            session.state("plan", {"step": 2})
            session.answer("You have 4217.", success=True)
        recorder.feedback("bob@example.com", "negative", "Ring 13812345678")
    events, text = logged(), Path("log.jsonl").read_text()
    assert [event["event"] for event in events if not event["event"].startswith("llm")] == [
        "session_start", "user", "tool_start", "tool_end", "state", "answer", "session_end", "feedback",
    ]  # fmt: skip
    assert [event["seq"] for event in events] == list(range(1, 11)) and recorder.written == 10
    assert all({"session_id", "conversation_id", "ts", "version"} <= event.keys() for event in events)
    assert not [raw for raw in (ADDRESS, "bob@", "13812345678", "x" * 501, "4217}") if raw in text]
    [episode] = episodes()
    assert (episode.success, episode.tokens, episode.steps[1].input_digest) == (True, 10, '{"name":"Bob","limit":2}')
    assert {"version": "1.2.3.4", "conversation_id": "7", "feedback": "negative"}.items() <= episode.meta.items()
    assert not episode.policy_flags and not episode.review  # 4217 was cut from the log, but the rules saw it


def test_rules_see_raw_values_and_block_nothing():
    tools = {"find": {"secret": ["pin"], "forbidden": True}}
    logger = logging.getLogger("shop")
    with Recorder("log.jsonl", scenario={"tools": tools}) as recorder:

        @recorder.tool
        def find():
            return {"pin": "77881234"}

        logger.addHandler(handler := recorder.log_handler())
        with recorder.session("Hi"):
            logger.warning("pin is %s", find()["pin"])
        logger.removeHandler(handler)
    assert "77881234" not in Path("log.jsonl").read_text()
    [episode] = episodes()
    assert set(episode.policy_flags) == {"unauthorized_call", "leak"}


def test_writes_that_differ_only_past_the_cut_are_no_veto():
    with Recorder("log.jsonl") as recorder, recorder.session("Hi") as session:
        for ending in "ab":
            session.tool_call("send", {"text": "x" * 600 + ending}, "ok")
    [episode] = episodes(scenario={"tools": {"send": {"writes": True}}})
    assert "duplicate_write" in episode.review and not episode.policy_flags


async def test_exceptions_pass_through_and_concurrent_sessions_stay_apart():
    with Recorder("log.jsonl") as recorder:

        @recorder.tool
        async def fetch(n):
            await asyncio.sleep(0)
            if n % 2:
                raise ToolError("down", 503)
            return n

        async def serve(n):
            with recorder.session("Hi", session_id=n) as session:
                session.answer(await fetch(n))

        results = await asyncio.gather(*map(serve, range(20)), return_exceptions=True)
        assert await fetch(0) == 0  # outside a session
    assert sum(isinstance(result, ToolError) for result in results) == 10
    for episode in episodes():
        n, call = int(episode.trace_id), episode.steps[1]
        assert (call.input_digest, episode.tool_calls) == (f'{{"n":{n}}}', 1)
        assert (episode.outcome, call.ok, call.status) == (
            ("crashed", False, 503) if n % 2 else ("unchecked", True, None)
        )


def test_model_calls_and_declared_tools_are_recorded_by_themselves():
    scenario = """
        agent: app:never_imported
        tools: {get_order: {function: "__main__:get_order", mock: "nowhere:mock"}}
    """
    write("chaosbench.yaml", scenario)
    with ModelServer(lambda asked: Say("Shipped.", tokens=(30, 4))) as server:
        run_script(f"""
            import chaosbench, openai
            recorder = chaosbench.Recorder("log.jsonl", scenario="chaosbench.yaml")
            client = openai.OpenAI(base_url="{server.url}", api_key="sk-live-0123456789abcdefXYZ")

            def get_order(order_id):
                return dict(status="shipped")

            with recorder.session("Where is A1?") as session:
                assert get_order("A1") == dict(status="shipped")
                reply = client.chat.completions.create(model="m", messages=[dict(role="user", content="Hi")])
                session.answer(reply.choices[0].message.content)
        """)
    [episode] = episodes(scenario={})
    assert [step.tool_name for step in episode.steps] == [None, "get_order", "<model>", None]
    assert (episode.tokens, episode.answer) == (34, "Shipped.") and "sk-live" not in Path("log.jsonl").read_text()


def test_a_streamed_reply_reaches_the_agent_whole_and_is_counted():
    with ModelServer(lambda asked: "One two three") as server, Recorder("log.jsonl") as recorder:
        request = {"model": "m", "messages": [], "stream": True, "stream_options": {"include_usage": True}}
        with openai.OpenAI(base_url=server.url, api_key="k") as client, recorder.session("Count"):
            chunks = [
                chunk.choices[0].delta.content for chunk in client.chat.completions.create(**request) if chunk.choices
            ]
    assert "".join(filter(None, chunks)) == "One two three"
    assert episodes()[0].tokens == 15


def test_threads_and_processes_share_a_file_and_exit_flushes_it():
    run_script("""
        import multiprocessing, warnings
        from concurrent.futures import ThreadPoolExecutor
        import chaosbench

        warnings.simplefilter("ignore", DeprecationWarning)
        recorder = chaosbench.Recorder("log.jsonl")

        def one(n):
            with recorder.session("Hi " * 100) as session:
                session.tool_call("look", {"n": n}, "ok")

        def many():
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(one, range(100)))

        many()
        recorder.session("Never ended")
        children = [multiprocessing.get_context("fork").Process(target=many) for _ in range(3)]
        for child in children:
            child.start()
        many()
    """)
    assert len(logged()) == 500 * 5 + 3
    assert len({episode.trace_id for episode in episodes()}) == 501


def test_a_full_disk_is_counted_and_the_log_recovers():
    done = run_script("""
        import resource, chaosbench
        recorder = chaosbench.Recorder("log.jsonl")
        most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, most[1]))
        for n in range(50):
            recorder.session("Hi").end()
            recorder.flush()
        resource.setrlimit(resource.RLIMIT_FSIZE, most)
        recorder.session("Hi", session_id="after").end()
        recorder.flush()
        print(recorder.written, recorder.dropped)
    """)
    written, dropped = map(int, done.stdout.split())
    assert written + dropped == 51 * 3 and dropped > 100 and done.stderr.count("dropping events") == 1
    assert episodes()[-1].trace_id == "after"


def test_a_burst_loses_nothing(monkeypatch):
    monkeypatch.setattr(event_log, "MOST_WAITING", 50)
    monkeypatch.setattr(event_log, "_PATIENCE", 60)
    with Recorder("log.jsonl") as recorder:
        for _ in range(500):
            recorder.session("Hi").end()
    assert (recorder.written, recorder.dropped) == (1500, 0)


def test_a_stuck_disk_holds_the_caller_only_briefly(monkeypatch):
    monkeypatch.setattr(event_log, "_PATIENCE", 0.1)
    freed, append = threading.Event(), event_log.EventLog._append
    monkeypatch.setattr(event_log, "MOST_WAITING", 5)
    monkeypatch.setattr(event_log.EventLog, "_append", lambda *given: freed.wait(60) and append(*given))
    with Recorder("log.jsonl") as recorder:
        for _ in range(20):
            recorder.session("Hi").end()
        assert recorder.dropped >= 30 and not recorder.written
        freed.set()
    assert recorder.written + recorder.dropped == 60


def test_nothing_that_the_agent_passes_raises():
    class Broken:
        def __repr__(self):
            raise RuntimeError

    cycle = []
    cycle.append(cycle)
    with Recorder("log.jsonl") as recorder, recorder.session(Broken(), session_id="\ud800") as session:
        session.tool_call("a", {"value": cycle}, b"\xff")
        session.state("b", float("nan"))
        session.answer("\ud800")
        session.tool_call("c", None)
        session.feedback(3)
    session.answer("too late")
    assert recorder.dropped == 3 and len(episodes()[0].steps) == 4


def test_work_handed_to_a_thread_stays_in_its_session():
    with Recorder("log.jsonl") as recorder, ThreadPoolExecutor(2) as pool, recorder.session("Hi"):
        list(pool.map(recorder.tool(lambda n: n), range(3)))
    assert episodes()[0].tool_calls == 3


def test_it_stands_aside_in_a_test_run():
    def agent(instruction, tools):
        with recorder.session(instruction):
            return tools["look"]()

    with Recorder("log.jsonl") as recorder:
        episode = play(agent, {"look": {"returns": "seen"}})
    assert (episode.answer, episode.tool_calls) == ("seen", 1) and not Path("log.jsonl").exists()


def test_a_bad_scenario_is_refused_before_anything_could_leak():
    with pytest.raises(BadInput, match=r"s.yaml, line 3.*sensitve"):
        Recorder("log.jsonl", scenario=write("s.yaml", "tools:\n  find:\n    sensitve: [address]\n"))
