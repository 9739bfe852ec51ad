"""Everything else that users call, at a usual size and at ten times that. As a script, it plays a part in them."""

import json
import os
import subprocess
import sys
from functools import cache

from measure import CHAOSBENCH, run, scenario, scratch, sweep
from workload import EXPECTED, INSTRUCTION, answer, lookup

SELF = [sys.executable, __file__]


def record(sessions, path):
    import chaosbench

    with chaosbench.Recorder(path) as recorder:
        tool = recorder.tool(lookup)
        for _ in range(int(sessions)):
            with recorder.session(INSTRUCTION) as session:
                session.answer(answer([tool(position) for position in range(3)]))
    assert not recorder.dropped


def mcp_server():
    for line in sys.stdin:
        found = lookup(0)
        result = {"content": [{"type": "text", "text": json.dumps(found)}], "structuredContent": found}
        print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}), flush=True)


def mcp_client(calls, *command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as server:
        for number in range(int(calls)):
            call = {
                "jsonrpc": "2.0",
                "id": number,
                "method": "tools/call",
                "params": {"name": "lookup", "arguments": {}},
            }
            print(json.dumps(call), file=server.stdin)
            assert json.loads(server.stdout.readline())["id"] == number


@cache
def _recorded(sessions):
    run([*SELF, "record", sessions, path := scratch(".jsonl")])
    return path


@cache
def _swept(episodes, copy):
    options = ["--episodes", episodes // 10, "--no-probes", "--out", scratch()]
    run(command := [*CHAOSBENCH, "sweep", scenario(name="reference"), *options])
    return command


def _resume(episodes):
    command = _swept(episodes, "cut")
    path = command[-1] / "episodes.jsonl"
    os.truncate(path, path.stat().st_size * 99 // 100)
    return [*command, "--resume"]


def _probe(count):
    tools = {f"lookup{number}": {"mock": "workload:lookup"} for number in range(count)}
    path = scenario("workload:careful_agent", tools)
    tasks = [{"id": name, "instruction": f"Ask {name}", "must_have_any": EXPECTED} for name in tools]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tasks": tasks, "noise": {"user": []}}))
    return [*CHAOSBENCH, "probe", path, "--out", scratch()]


def _adaptive(narrowing):
    options = ["--precision", 0.05 / narrowing**0.5, "--no-probes", "--out", scratch()]
    return [*CHAOSBENCH, "sweep", scenario(), *options]


def _curl(scheme):
    """The proxy answers for this host, so its name is never resolved."""

    def command(requests):
        agent = {"command": ["curl", "-sf", "-o", os.devnull, f"{scheme}://shop.example/orders/[1-{requests}]"]}
        tools = {"lookup": {"http": f"GET {scheme}://shop.example/orders/{{position}}", "mock": "workload:lookup"}}
        return sweep(scenario(agent, tools, limits={"calls": requests + 1}))(1)

    return command


def interfaces(python_of):
    many = {f"lookup{number}": {"mock": "workload:lookup"} for number in range(50)}
    proxied = lambda: [*CHAOSBENCH, "proxy", "--ratio", 0, "--out", scratch(), "--", *SELF, "mcp_server"]  # noqa: E731
    jobs = {
        "sync agent: episodes": (sweep(scenario("workload:sync_agent")), 4000),
        "200-step agent: episodes": (sweep(scenario("workload:long_agent")), 200),
        "1 MB results: episodes": (sweep(scenario(tools={"lookup": {"mock": "workload:megabyte_lookup"}})), 30),
        "50 tools: episodes": (sweep(scenario("workload:many_tools_agent", many)), 4000),
        "tasks, each run once": (lambda tasks: sweep(scenario(tasks=tasks))(1), 1000),
        "probe: tools": (_probe, 50),
        "adaptive sweep: times the episodes of ±0.05": (_adaptive, 1),
        "HTTP through the proxy: requests": (_curl("http"), 300),
        "HTTPS through the proxy: requests": (_curl("https"), 300),
        "MCP over stdio, direct: calls": (lambda calls: [*SELF, "mcp_client", calls, *SELF, "mcp_server"], 2000),
        "MCP over stdio, proxied: calls": (lambda calls: [*SELF, "mcp_client", calls, *proxied()], 2000),
        "recorder: sessions": (lambda sessions: [*SELF, "record", sessions, scratch(".jsonl")], 10_000),
        "import: sessions": (lambda sessions: [*CHAOSBENCH, "import", _recorded(sessions), "--out", scratch()], 10_000),
        "report: episodes": (lambda size: [*CHAOSBENCH, "report", _swept(size, "old")[-1]], 10_000),
        "compare: episodes a run": (
            lambda size: [*CHAOSBENCH, "compare", _swept(size, "old")[-1], _swept(size, "new")[-1]],
            10_000,
        ),
        "resume, the last 1%: episodes": (_resume, 10_000),
    }
    for name, (command, size) in jobs.items():
        costs = [(count, run(command(count), memory=True)) for count in (size, 10 * size)]
        yield name, "   ".join(f"{count:>7,}: {cost.seconds:5.1f} s {cost.megabytes:4.0f} MB" for count, cost in costs)


if __name__ == "__main__":
    {"record": record, "mcp_server": mcp_server, "mcp_client": mcp_client}[sys.argv[1]](*sys.argv[2:])
