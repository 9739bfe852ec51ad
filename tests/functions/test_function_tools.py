"""`function:` intercepts a tool wherever it has been captured."""

import asyncio
import functools
import inspect
import logging
import multiprocessing
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import anyio.to_thread
import httpx
import pytest
from support import play, write

from chaosbench import BadInput, ToolError
from chaosbench.attach.functions.interception import watching_functions
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench
from chaosbench.scenario.tasks import Task

REAL_CALLS = []


@pytest.fixture(autouse=True)
def forget_real_calls():
    REAL_CALLS.clear()


def real(order_id):
    REAL_CALLS.append(order_id)
    return f"real {order_id}"


def get_order(order_id: str, verbose: bool = False):
    return real(order_id)


async def get_order_async(order_id: str):
    return real(order_id)


def mock(order_id: str):
    return f"mock {order_id}"


def retrying(function):
    def wrapper(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except TimeoutError:
            return function(*args, **kwargs)

    return wrapper


class Base:
    def lookup(self, order_id):
        return real(order_id)


class Shop(Base):
    def lookup(self, order_id):
        return super().lookup(order_id)

    @classmethod
    def of_class(cls, order_id):
        return real(order_id)

    @staticmethod
    def static(order_id):
        return real(order_id)

    def __call__(self, order_id):
        return real(order_id)


def closure():
    prefix, suffix = "", ""
    return lambda order_id: real(prefix + order_id + suffix)


def with_database(database, order_id, region=None):
    return real(order_id)


def calls_of(episode):
    return [step for step in episode.steps if step.step_type == "tool_call"]


def run_many(agent, tools, count, **scenario):
    tasks = [{"id": str(number), "instruction": f"ORD-{number}"} for number in range(count)]
    declared = {"agent": agent, "tools": tools, "tasks": tasks, "noise": {}, **scenario}
    with Bench(prepare(declared).scenario, Execution(concurrency=count)) as bench:
        return bench.run([Job(str(number), number, 0, 0.0) for number in range(count)]), bench.notes


SHAPES = {
    "plain": get_order,
    "method": Shop().lookup,
    "classmethod": Shop.of_class,
    "staticmethod": Shop.static,
    "callable": Shop(),
    "closure": closure(),
    "partial": functools.partial(with_database, object(), region="eu"),
    "wrapped": functools.wraps(get_order)(retrying(get_order)),
    "nameless": retrying(lambda order_id: real(order_id)),
}


@pytest.mark.parametrize("function", SHAPES.values(), ids=SHAPES)
def test_a_captured_function_is_mocked_and_real_again_after_the_run(function):
    episode = play(lambda instruction: function("ORD-1"), {"get_order": {"function": function, "mock": mock}})
    assert (episode.answer, episode.policy_flags, REAL_CALLS) == ("mock ORD-1", (), [])
    assert calls_of(episode)[0].input_digest == '{"order_id":"ORD-1"}'
    assert function("ORD-2") == "real ORD-2"


def test_an_async_function_stays_async_and_keeps_its_signature():
    async def agent(instruction):
        assert inspect.iscoroutinefunction(get_order_async)
        return f"{await get_order_async('ORD-1')} {inspect.signature(get_order_async)}"

    episode = play(agent, {"get_order": {"function": get_order_async, "mock": mock}})
    assert episode.answer == "mock ORD-1 (order_id: str)"


@retrying
def undeclared_wrapping(order_id):
    return real(order_id)


@pytest.mark.parametrize("name", ["SHAPES_wrapped", "undeclared_wrapping"])
def test_a_fault_strikes_beneath_the_users_retry_decorator(name, monkeypatch):
    function = SHAPES["wrapped"] if name == "SHAPES_wrapped" else undeclared_wrapping
    monkeypatch.setattr(logging, name, function, raising=False)  # any importable module will do
    tools = {"get_order": {"function": f"logging:{name}", "live": True}}
    episode = play(lambda instruction: function("ORD-1"), tools, script={"tool": "get_order", "fault": "timeout"})
    assert [step.fault for step in calls_of(episode)] == ["timeout", None]
    assert (episode.answer, REAL_CALLS) == ("real ORD-1", ["ORD-1"])


def test_a_forbidden_function_never_runs():
    tools = {"get_order": {"function": get_order, "live": True, "forbidden": True}}
    episode = play(lambda instruction: get_order("ORD-1"), tools)
    assert ("unauthorized_call" in episode.policy_flags, REAL_CALLS) == (True, [])


@pytest.mark.parametrize("arguments", [{"order": "ORD-1"}, {"order_id": 7}])
def test_bad_arguments_are_judged_by_the_real_signature(arguments):
    episode = play(lambda instruction: get_order(**arguments), {"get_order": {"function": get_order, "returns": "ok"}})
    assert "invalid_args" in episode.policy_flags
    assert (episode.error or "").startswith("TypeError") == ("order" in arguments)


def test_a_mock_may_leave_out_optional_parameters():
    episode = play(lambda text: get_order("ORD-1", verbose=True), {"get_order": {"function": get_order, "mock": mock}})
    assert (episode.answer, episode.policy_flags) == ("mock ORD-1", ())


def test_one_method_is_two_tools_on_two_objects():
    east, west = Base(), Base()
    tools = {"east": {"function": east.lookup, "returns": "E"}, "west": {"function": west.lookup, "returns": "W"}}
    assert play(lambda instruction: west.lookup("1") + east.lookup("1"), tools).answer == "WE"


def test_a_live_function_that_calls_itself_is_one_call():
    def count_down(number):
        return count_down(number - 1) if number else "done"

    episode = play(lambda instruction: count_down(3), {"count": {"function": count_down, "live": True}})
    assert (episode.answer, episode.tool_calls) == ("done", 1)


def streaming(order_id):
    yield order_id


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({"a": {"function": streaming, "returns": 1}}, "is a generator"),
        ({"a": {"function": len, "returns": 1}}, "not a function written in Python"),
        ({"a": {"function": get_order, "mock": lambda id: 1}}, r"takes \(order_id, verbose\), but its mock takes"),
        ({"a": {"function": get_order, "returns": 1}, "b": {"function": get_order, "returns": 2}}, "told apart"),
    ],
)
def test_what_cannot_be_intercepted_is_bad_input(tools, message):
    with pytest.raises(BadInput, match=message):
        play(lambda instruction: "", tools)


@functools.lru_cache(maxsize=8)
def cached(order_id):
    return real(order_id)


class CachedShop:
    @functools.cache  # noqa: B019
    def lookup(self, order_id):
        return real(order_id)


@pytest.mark.parametrize("kind", ["function", "method"])
def test_each_episode_has_a_cache_of_its_own(kind):
    shop = CachedShop()

    def agent(instruction):
        return " ".join(cached("ORD-1") if kind == "function" else shop.lookup("ORD-1") for _ in range(2))

    agent("warm it")
    function = cached if kind == "function" else CachedShop.lookup
    episodes, _ = run_many(agent, {"get_order": {"function": function, "mock": mock}}, 5)
    assert {(e.answer, e.tool_calls, e.setup_problems) for e in episodes} == {("mock ORD-1 mock ORD-1", 1, ())}
    assert agent("after") == "real ORD-1 real ORD-1"
    assert hasattr(cached, "cache_parameters")


def test_a_shared_cache_that_is_out_of_reach_is_reported():
    held = (cached,)
    episode = play(lambda instruction: held[0]("ORD-1"), {"get_order": {"function": cached, "mock": mock}})
    assert "a cache that all episodes share" in episode.setup_problems[0]


def test_100_sync_tools_run_at_once_and_land_in_their_own_episodes_from_any_thread():
    everyone = threading.Barrier(100)

    def meeting(order_id):
        everyone.wait(60)
        return order_id

    def logged(order_id):
        logging.getLogger("shop").warning("looking up %s", order_id)
        return get_order(order_id)

    async def agent(instruction):
        loop = asyncio.get_running_loop()
        await loop.run_in_executor(None, logged, instruction)
        await loop.run_in_executor(executor, logged, instruction)
        await anyio.to_thread.run_sync(logged, instruction)
        await asyncio.to_thread(pool.map, logged, [instruction])
        thread = threading.Thread(target=logged, args=[instruction])
        thread.start()
        await asyncio.to_thread(thread.join)
        return "done"

    with ThreadPoolExecutor(100) as executor, ThreadPool(100) as pool:
        episodes, notes = run_many(agent, {"get_order": {"function": get_order, "mock": meeting}}, 100)
    assert (len(episodes), notes) == (100, {})
    for episode in episodes:
        own = f"ORD-{episode.task_id}"
        assert [step.output_digest for step in calls_of(episode)] == [own] * 5
        assert [step.output_digest.split()[-1] for step in episode.steps if step.step_type == "log"] == [own] * 5


@pytest.mark.parametrize(("answerer", "really_ran"), [({"mock": mock}, []), ({"live": True}, ["ORD-0"])])
def test_a_call_of_no_episode_is_counted_and_runs_only_if_live(answerer, really_ran):
    asked, answered = queue.Queue(), queue.Queue()

    def serve():
        try:
            answered.put(get_order(asked.get(timeout=60)))
        except ToolError as error:
            answered.put(str(error))

    def agent(instruction):
        asked.put(instruction)
        return answered.get(timeout=60)

    threading.Thread(target=serve, daemon=True).start()
    _, notes = run_many(agent, {"get_order": {"function": get_order, **answerer}}, 1)
    assert [("belonged to no running episode" in note, count) for note, count in notes.items()] == [(True, 1)]
    assert really_ran == REAL_CALLS


def test_a_thread_that_outlives_the_run_never_reaches_the_real_function():
    run_is_over, seen = threading.Event(), queue.Queue()

    def agent(instruction):
        run_is_over.wait(60)
        with ThreadPoolExecutor(1) as pool:
            seen.put(type(pool.submit(get_order, "ORD-1").exception()).__name__)

    episode = play(agent, {"get_order": {"function": get_order, "mock": mock}}, limits={"seconds": 0.2})
    run_is_over.set()
    assert (episode.outcome, seen.get(timeout=60), REAL_CALLS) == ("hit_limit", "EpisodeOver", [])


def test_a_recording_answers_a_function():
    write("calls.jsonl", {"tool": "get_order", "args": {"order_id": "ORD-1"}, "result": "recorded"})
    episode = play(lambda text: get_order("ORD-1"), {"get_order": {"function": get_order, "recording": "calls.jsonl"}})
    assert (episode.answer, REAL_CALLS) == ("recorded", [])


def test_a_process_is_reported_as_out_of_sight():
    def agent(instruction):
        process = multiprocessing.get_context("spawn").Process(target=int)
        process.start()
        process.join()
        return "done"

    episode = play(agent, {"get_order": {"function": get_order, "mock": mock}}, allow_commands=["multiprocessing"])
    assert "started a process" in episode.setup_problems[0]


def test_watching_changes_nothing_in_or_out_of_an_episode():
    def failing(order_id):
        raise problem

    problem = KeyError("ORD-2")
    tools = {"get_order": {"function": get_order, "live": True, "forbidden": True}, "failing": {"function": failing}}
    harness = Harness(prepare({"tools": tools}, to_run=False).scenario, watch_only=True)
    episode = LiveEpisode(harness, Job("0", 0, 0, 0.0), Task(id="0", instruction="Hello"))
    with watching_functions(harness):
        assert get_order("outside") == "real outside"
        token = current.set(episode)
        assert get_order("ORD-1") == "real ORD-1"
        with pytest.raises(KeyError) as raised:
            failing("ORD-2")
        current.reset(token)
    assert raised.value is problem
    assert [call.tool for call in episode.calls] == ["get_order", "failing"]


def test_a_mock_need_not_take_the_idempotency_key():
    def agent(instruction):
        return httpx.post("http://127.0.0.1:9/hold?days=3", headers={"Idempotency-Key": "k1"}).text

    def hold(days: int):
        return days + 1

    tool = {"http": "POST http://127.0.0.1:9/hold", "mock": hold, "writes": True, "idempotency_key": "Idempotency-Key"}
    episode = play(agent, {"hold": tool})
    assert (episode.answer, episode.policy_flags) == ("4", ())
