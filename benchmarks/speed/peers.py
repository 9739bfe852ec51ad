"""The reference workload on one peer: `python peers.py PEER EPISODES FOLDER`, in that peer's environment."""

import asyncio
import json
import sys
from pathlib import Path

from workload import EXPECTED, INSTRUCTION, agent, async_lookup, lookup

CONCURRENCY = 64
TOOLS = {"lookup": async_lookup}


def bare_loop(episodes, folder, play=lambda: agent(INSTRUCTION, TOOLS)):
    pending = iter(range(episodes))

    async def slot(file):
        for number in pending:
            said = await play()
            assert EXPECTED in said
            file.write(json.dumps({"id": number, "answer": said}) + "\n")

    async def main():
        with (folder / "trace.jsonl").open("w") as file:
            await asyncio.gather(*(slot(file) for _ in range(CONCURRENCY)))

    asyncio.run(main())


def bare_httpx2(episodes, folder):
    import http_workload
    import httpx2

    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=lookup(int(request.url.path[-1]))))
    http_workload.client = httpx2.AsyncClient(transport=transport)
    bare_loop(episodes, folder, lambda: http_workload.agent(INSTRUCTION))


def bare_openai(episodes, folder):
    import model_workload

    bare_loop(episodes, folder, lambda: model_workload.agent(INSTRUCTION))


def pydantic_evals(episodes, folder):
    from pydantic_evals import Case, Dataset, set_eval_attribute
    from pydantic_evals.evaluators import Contains
    from pydantic_evals.reporting import EvaluationReportAdapter

    async def traced(position):
        result = await async_lookup(position)
        set_eval_attribute(f"lookup{position}", result)
        return result

    async def task(instruction):
        return await agent(instruction, {"lookup": traced})

    cases = [Case(name=str(number), inputs=INSTRUCTION) for number in range(episodes)]
    dataset = Dataset(name="reference", cases=cases, evaluators=[Contains(EXPECTED)])
    report = dataset.evaluate_sync(task, max_concurrency=CONCURRENCY, progress=False)
    assert sum(result.value for case in report.cases for result in case.assertions.values()) == episodes
    (folder / "report.json").write_bytes(EvaluationReportAdapter.dump_json(report))


def agent_chaos(episodes, folder):
    from agent_chaos import BaselineScenario, Turn
    from agent_chaos.scenario.assertions import TurnResponseContains
    from agent_chaos.scenario.runner import run_scenario

    async def play(context, instruction):
        return await agent(instruction, TOOLS)

    for number in range(episodes):
        checks = [TurnResponseContains(EXPECTED, turn=1)]
        scenario = BaselineScenario(f"s{number}", "", play, [Turn(INSTRUCTION)], providers=[], assertions=checks)
        assert run_scenario(scenario, artifacts_dir=folder).passed


def inspect_ai(episodes, folder):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.log import transcript
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import includes
    from inspect_ai.solver import solver

    async def traced(position):
        result = await async_lookup(position)
        transcript().info(result)
        return result

    @solver
    def scripted():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("scripted", await agent(state.input_text, {"lookup": traced}))
            return state

        return solve

    task = inspect_ai.Task(
        [Sample(INSTRUCTION, target=EXPECTED) for _ in range(episodes)], solver=scripted(), scorer=includes()
    )
    [log] = inspect_ai.eval(task, model="mockllm/model", max_samples=CONCURRENCY, log_dir=str(folder), display="none")
    assert log.results.scores[0].metrics["accuracy"].value == 1


if __name__ == "__main__":
    peer, episodes, folder = sys.argv[1:]
    Path(folder).mkdir()
    globals()[peer.replace("-", "_")](int(episodes), Path(folder))
