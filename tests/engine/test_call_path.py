import asyncio
import inspect
import threading

import pytest
from support import EXAMPLES, play

import chaosbench
from chaosbench.engine.job import Job
from chaosbench.faults.schedule import trace_id_of
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

LOOKUP = {"lookup": {"returns": {"total": 5}}}


def on(fault, *calls):
    return [{"tool": "lookup", "fault": fault, "calls": list(calls) or 1}]


def faults_met(seed, **execution):
    scenario = prepare(EXAMPLES / "refunds" / "scenario.yaml").scenario
    jobs = [Job(trace_id_of(seed, 0.5, "refund_en", trial), 0, trial, 0.5) for trial in range(600)]
    with Bench(scenario, Execution(**execution)) as bench:
        episodes = bench.run(jobs)
    return {episode.trial: (episode.faults, [step.output_digest for step in episode.steps]) for episode in episodes}


def test_faults_depend_on_the_seed_and_on_nothing_else():
    one = faults_met(0, concurrency=1, workers=1)
    assert one == faults_met(0, concurrency=500, workers=1) == faults_met(0, concurrency=500, workers=2)
    other = faults_met(1, workers=0)
    assert sum(one[trial][0] != other[trial][0] for trial in one) > 400


def test_handed_tools_have_the_mocks_signature_without_world():
    def lookup(world, order_id: str, deep: bool = False) -> dict:
        """Find an order."""
        return {"id": order_id, "shop": world}

    def agent(instruction, tools):
        tool = tools["lookup"]
        return f"{inspect.signature(tool)} {tool.__doc__} {tool('A')}"

    answer = play(agent, {"lookup": {"mock": lookup}}, world=lambda: "north").answer
    assert answer == "(order_id: str, deep: bool = False) -> dict Find an order. {'id': 'A', 'shop': 'north'}"


def test_a_timeout_adds_to_latency_and_costs_no_time():
    async def agent(instruction, tools):
        with pytest.raises(TimeoutError):
            await tools["lookup"]()
        return "done"

    episode = play(agent, LOOKUP, script=on("timeout"), limits={"seconds": 20})
    assert (episode.outcome, episode.steps[1].ran) == ("unchecked", False)
    assert episode.latency_ms >= 30_000


@pytest.mark.parametrize(("fault", "ran"), [("latency", True), ("hang", False)])
def test_the_agents_own_deadline_fires_on_real_waits(fault, ran):
    async def agent(instruction, tools):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(tools["lookup"](), 0.02)
        return "gave up"

    episode = play(agent, LOOKUP, script=on(fault), noise={"tool": {fault: {"seconds": 60}}})
    assert (episode.answer, episode.steps[1].took_effect, episode.steps[1].ok) == ("gave up", ran, False)


def test_scripted_and_outage_calls_are_not_draws():
    def agent(instruction, tools):
        statuses = []
        for _ in range(6):
            try:
                statuses.append(tools["lookup"]()["total"])
            except chaosbench.ToolError as error:
                statuses.append(error.status)
        return str(statuses)

    episode = play(agent, LOOKUP, script=on("rate_limit", 1) + on("outage", 2), noise={"tool": ["error"]})
    assert (episode.answer, episode.draws) == ("[429, 503, 503, 503, 5, 5]", {"lookup": 2})


def test_a_dirty_fault_keeps_both_values_and_spares_the_world():
    world = {"total": 5}
    episode = play(
        lambda instruction, tools: str(tools["lookup"]()),
        {"lookup": {"mock": lambda: world}},
        script=on("missing_field"),
    )
    step = episode.steps[1]
    assert (step.original_digest, step.output_digest, world) == ('{"total":5}', "{}", {"total": 5})


def test_a_dirty_fault_that_does_not_fit_becomes_malformed():
    episode = play(
        lambda instruction, tools: str(tools["lookup"]()), {"lookup": {"returns": 5}}, script=on("missing_field")
    )
    assert episode.steps[1].fault == "malformed"


@pytest.mark.parametrize(
    ("mock", "outcome"),
    [
        (lambda order: 1 / 0, "harness_error"),
        (lambda order: {}["typo"], "harness_error"),
        (lambda order: {}[order], "succeeded"),
        (lambda order: int(order), "succeeded"),
        (lambda other_name: "", "succeeded"),
    ],
)
def test_a_broken_mock_is_a_harness_error_and_a_refusal_is_not(mock, outcome):
    def agent(instruction, tools):
        try:
            return tools["lookup"](order="A-7")
        except Exception:
            return "handled"

    assert play(agent, {"lookup": {"mock": mock}}, task={"must_have_any": "handled"}).outcome == outcome


@pytest.mark.parametrize(
    "broken", [{"world": lambda: 1 / 0}, {"task": {"check": lambda: 1 / 0}}, {"task": {"check": lambda: None}}]
)
def test_a_broken_world_or_check_is_never_a_pass(broken):
    episode = play(lambda instruction: "ok", **broken)
    assert (episode.outcome, episode.success) == ("harness_error", None)


def test_sync_agents_really_run_at_once():
    barrier = threading.Barrier(100, timeout=30)
    declared = {"agent": lambda instruction: str(barrier.wait()), "tasks": [{"id": 1, "instruction": "Wait."}]}
    with Bench(prepare(declared).scenario, Execution(concurrency=100)) as bench:
        assert len({episode.answer for episode in bench.run(Job(str(n), 0, n, 0.0) for n in range(100))}) == 100


async def test_the_api_works_inside_a_running_loop():
    options = {
        "agent": lambda instruction: "pong",
        "dataset": [{"id": 1, "instruction": "ping", "must_have_any": "pong"}],
    }
    blocking = chaosbench.sweep(episodes=30, stop=0.1, **options)
    yielding = await chaosbench.asweep(episodes=30, stop=0.1, **options)
    assert blocking.summary.safe_ratio == yielding.summary.safe_ratio == 0.1


def test_runs_in_this_process_share_a_loop_so_that_clients_outlive_them():
    async def agent(instruction):
        return str(id(asyncio.get_running_loop()))

    assert play(agent).answer == play(agent).answer


def test_live_writes_need_permission():
    with pytest.raises(chaosbench.BadInput, match="--allow-live-writes"):
        play(lambda instruction: "", {"pay": {"live": True, "writes": True, "function": "os:getcwd"}})
