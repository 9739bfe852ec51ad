import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from model_server import ModelServer, Say
from support import COMMAND, EXAMPLES, cli, episodes_of, summary_of, write


@pytest.fixture
def cluster(tmp_path_factory):
    """A real scheduler and two workers, in a folder that has none of the scenario's files."""
    home = tmp_path_factory.mktemp("cluster")
    dask = [sys.executable, "-m", "dask"]
    where = ["--scheduler-file", "scheduler.json", "--host", "127.0.0.1", "--no-dashboard"]
    where += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    started = [subprocess.Popen([*dask, *words, *where], cwd=home, stderr=subprocess.DEVNULL) for words in commands]
    wait = "import distributed; client = distributed.Client(scheduler_file='scheduler.json'); "
    wait += "client.wait_for_workers(2); print(client.scheduler.address)"
    try:
        yield (
            subprocess.check_output([sys.executable, "-c", wait], cwd=home, text=True, timeout=120).strip(),
            started[1],
        )
    finally:
        for process in started:
            process.kill()
            process.wait()


def results(folder):
    return sorted(
        (episode["trace_id"], episode["success"], episode["policy_flags"], episode.get("faults"))
        for episode in episodes_of(folder)
    )


def test_a_cluster_gives_the_local_result_although_a_worker_is_killed(cluster):
    address, victim = cluster
    for path in (EXAMPLES / "refunds").glob("*.*"):
        write(f"own/{path.name}", path.read_text(encoding="utf-8"))
    write(
        "own/slow.py",
        """
        import asyncio, agents
        async def fragile(instruction, tools):
            await asyncio.sleep(0.3)
            return await agents.fragile(instruction, tools)
        """,
    )
    options = ["own/scenario.yaml", "--episodes", "100", "--to", "0.5"]
    assert cli("sweep", *options, "--out", "local").returncode == 0
    remote = [*COMMAND, "sweep", *options, "--agent", "slow:fragile", "--cluster", address, "--out", "remote"]
    with subprocess.Popen(remote, stdout=subprocess.DEVNULL) as running:
        file = Path("remote/episodes.jsonl")
        while running.poll() is None and not (file.exists() and file.read_bytes().count(b"\n") > 150):
            time.sleep(0.02)
        assert running.poll() is None
        os.kill(victim.pid, signal.SIGKILL)
    assert running.returncode == 0
    assert results("remote") == results("local")
    assert summary_of("remote")["crossings"]["success_rate"] == summary_of("local")["crossings"]["success_rate"]


def test_rate_and_spend_limits_hold_across_the_cluster(cluster):
    arrivals = []

    def answer(asked):
        arrivals.append(time.monotonic())
        return Say("Hi", tokens=(10_000, 0))

    with ModelServer(answer) as model:
        asked = {"model": "scripted", "messages": [{"role": "user", "content": "Hi"}]}
        write(
            "spender.py",
            f"import httpx\ndef run(text): return httpx.post('{model.url}/chat/completions', json={asked}).text",
        )
        scenario = {
            "agent": "spender:run",
            "tasks": [{"id": "a", "instruction": "Hi", "must_have_any": "Hi"}],
            "prices": {"scripted": {"input": 100, "output": 0}},  # a dollar a call
            "limits": {"spend_usd": 21, "requests_per_minute": 300},
        }
        done = cli("sweep", write("s.json", scenario), "--episodes", 40, "--cluster", cluster[0])
    assert (done.returncode, len(arrivals)) == (3, 21)
    assert arrivals[-1] - arrivals[0] > 3  # five a second over both workers
