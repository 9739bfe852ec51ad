"""Times chaosbench beside its peers: `python benchmarks/speed/run.py [SECTION...]`, on an idle machine.

Each peer is installed into its own environment on first use. All traffic stays on loopback.
"""

import argparse
import json
import os
import platform
import sys
from functools import partial
from statistics import median

import interfaces
import proxies
from measure import CHAOSBENCH, HERE, marginal_rates, peer, peer_python, run, scenario, scratch, sweep


def episodes(python_of):
    path = scenario()

    def noisy(size):
        return [*CHAOSBENCH, "sweep", path, "--episodes", size // 10, "--no-probes", "--out", scratch()]

    rates = marginal_rates(
        {
            "chaosbench": (sweep(path), 5000, 45_000),
            "chaosbench, one worker": (sweep(path, "--workers", 1), 5000, 45_000),
            "chaosbench, default noise at ten levels": (noisy, 5000, 45_000),
            "pydantic-evals": (peer("pydantic-evals", python_of("pydantic-evals")), 2000, 20_000),
            "agent-chaos": (peer("agent-chaos", python_of("agent-chaos")), 500, 4500),
            "Inspect AI": (peer("inspect-ai", python_of("inspect-ai")), 100, 400),
            "a bare asyncio loop": (peer("bare-loop"), 5000, 100_000),
        }
    )
    return {name: f"{rate:,.0f} episodes/s" for name, rate in rates.items()}


def httpx2(python_of):
    tools = {"lookup": {"mock": "workload:lookup", "http": "GET https://shop.example/orders/{position}"}}
    rates = marginal_rates(
        {
            "chaosbench, one worker": (sweep(scenario("http_workload:agent", tools), "--workers", 1), 1000, 11_000),
            "a bare loop on MockTransport": (peer("bare-httpx2"), 1000, 11_000),
        }
    )
    return {name: f"{rate:,.0f} episodes/s" for name, rate in rates.items()}


def model(python_of):
    port = proxies.free_port()
    os.environ |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "none"}
    path = scenario("model_workload:agent", {})
    ours = sweep(path, "--workers", 1, "--yes")
    kept = sweep(path, "--workers", 1, "--yes", "--replies", scratch())
    with proxies.serving("1", port, sys.executable, HERE / "model_workload.py", port):
        run(kept(1200))
        contenders = {"chaosbench, one worker": ours, "with kept replies": kept, "no harness": peer("bare-openai")}
        rates = marginal_rates({name: (command, 200, 1200) for name, command in contenders.items()})
    return {name: f"{rate:,.0f} episodes/s" for name, rate in rates.items()}


def in_flight(python_of):
    command = sweep(scenario("workload:waiting_agent"), "--concurrency", 10_000)
    small, large = run(command(10_000)), run(command(60_000), memory=True)
    rate = 50_000 / (large.seconds - small.seconds)
    return {"10,000 waiting 5 s each": f"{rate:,.0f} episodes/s of an ideal 2,000, in {large.megabytes:,.0f} MB"}


def memory(python_of):
    ours, theirs = sweep(scenario()), peer("pydantic-evals", python_of("pydantic-evals"))
    sizes = [("chaosbench", ours, 100_000), ("chaosbench", ours, 1_000_000)]
    sizes += [("pydantic-evals", theirs, 2000), ("pydantic-evals", theirs, 20_000)]
    return {
        f"{name}, {size:,}": f"{run(command(size), memory=True).megabytes:,.0f} MB" for name, command, size in sizes
    }


def start_up(python_of):
    commands = {
        "chaosbench --help": lambda _: [*CHAOSBENCH, "--help"],
        "pydantic-evals, one episode": peer("pydantic-evals", python_of("pydantic-evals")),
        "chaosbench, one episode with plot and page": sweep(scenario()),
        "Inspect AI, one episode": peer("inspect-ai", python_of("inspect-ai")),
        "the demo, with its probes": lambda _: [*CHAOSBENCH, "sweep", "--from", "0.1"],
    }
    return {name: f"{median(run(command(1)).seconds for _ in range(7)):.2f} s" for name, command in commands.items()}


def load(python_of):
    def level(path, *options):
        run([*CHAOSBENCH, "load", path, *options, "--out", out := scratch()])
        return json.loads((out / "summary.json").read_bytes())["levels"][0]

    figures = {}
    for name, service in (
        ("instant tools", {}),
        ("20 ms tools with a capacity", {"latency_ms": 20, "capacity": {"concurrent": 500}}),
    ):
        fast = level(scenario(tools={"lookup": {"mock": "workload:lookup", **service}}), "--rate", 2000)
        figures[f"2,000 arrivals/s, {name}"] = (
            f"{fast['achieved_rate']:,.1f} achieved, {fast['late_share']:.1%} late, p99 {fast['latency_ms']['p99']} ms"
        )
    lossy = {"lookup": {"mock": "workload:lookup", "latency_ms": 100, "capacity": {"concurrent": 10}}}
    for workers in (1, 2):
        seen = level(scenario("workload:one_call_agent", lossy), "--rate", 100, "--duration", 60, "--workers", workers)
        figures[f"Erlang B (21.5%), {workers} worker(s)"] = (
            f"{seen['tools']['lookup']['refusals'] / seen['episodes']:.1%} lost"
        )
    return figures


SECTIONS = {
    section.__name__: section
    for section in (episodes, httpx2, model, proxies.proxy, in_flight, memory, start_up, load, interfaces.interfaces)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--peers", default=".peers", help="the folder for the peers' environments")
    parser.add_argument("--peer-python", default=sys.executable, help="3.12 or later, for mitmproxy and agent-chaos")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in options.sections or SECTIONS:
        print(f"\n{name}", flush=True)
        figures = SECTIONS[name](partial(peer_python, environments=options.peers, python=options.peer_python))
        for what, figure in figures.items() if isinstance(figures, dict) else figures:
            print(f"  {what:48} {figure}", flush=True)
