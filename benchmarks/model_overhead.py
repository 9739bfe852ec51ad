"""The CPU that the harness adds to an agent on the openai client: three calls an episode, with a 40 KB prompt.

python benchmarks/model_overhead.py
"""

import asyncio
import json
import multiprocessing
import socket
import time
from statistics import median

import openai
from aiohttp import web

from chaosbench.engine.job import Job
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench
from chaosbench.workers.worker import new_loop

ROUNDS, EPISODES, AT_ONCE, CALLS = 15, 40, 10, 3
PROMPT = ("Refund an order only after it has been looked up, and never twice. " * 700)[:40_000]
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "It has shipped."}}
USAGE = {"prompt_tokens": 10_000, "completion_tokens": 5, "total_tokens": 10_005}
REPLY = json.dumps({"id": "1", "model": "gpt-4o", "choices": [CHOICE], "usage": USAGE}).encode()


def serve(listener):
    async def answer(request):
        await request.read()
        return web.Response(body=REPLY, content_type="application/json")

    app = web.Application()
    app.router.add_post("/chat/completions", answer)
    web.run_app(app, sock=listener, print=None)


def agent_for(url):
    client = openai.AsyncOpenAI(base_url=url, api_key="a-made-up-key")

    async def agent(instruction):
        messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": instruction}]
        for _ in range(CALLS):
            reply = await client.chat.completions.create(model="gpt-4o", messages=messages)
        return reply.choices[0].message.content

    return agent


def bare(url, line):
    """In a process of its own, which has none of the harness's hooks."""
    agent, loop = agent_for(url), new_loop()

    async def in_turn():
        for _ in range(EPISODES // AT_ONCE):
            await agent("Where is my order?")

    async def one_round():
        await asyncio.gather(*(in_turn() for _ in range(AT_ONCE)))

    while line.recv():
        line.send(cpu_per_call(lambda: loop.run_until_complete(one_round())))


def cpu_per_call(work):
    began = time.process_time()
    work()
    return (time.process_time() - began) / EPISODES / CALLS * 1e6


def main():
    listener = socket.create_server(("127.0.0.1", 0))
    url, (ours, theirs) = f"http://127.0.0.1:{listener.getsockname()[1]}", multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=[listener], daemon=True).start()
    multiprocessing.Process(target=bare, args=[url, theirs], daemon=True).start()
    tasks = [{"id": "status", "instruction": "Where is my order?"}]
    scenario = prepare({"agent": agent_for(url), "tasks": tasks, "noise": {}}).scenario
    jobs, rounds = [Job(str(trial), 0, trial, 0.0) for trial in range(EPISODES)], []
    with Bench(scenario, Execution(concurrency=AT_ONCE)) as bench:
        assert {episode.model_calls for episode in bench.run(jobs)} == {CALLS}
        for _ in range(ROUNDS):  # in turns, so that both meet the same machine
            ours.send(True)
            rounds.append((ours.recv(), cpu_per_call(lambda: bench.run(jobs))))
    ours.send(False)
    alone, harnessed = map(median, zip(*rounds, strict=True))
    print(f"CPU a call: {alone:,.0f} µs alone, {harnessed:,.0f} µs harnessed ({alone / harnessed:.0%} of the speed).")


if __name__ == "__main__":
    main()
