"""Runs a command and measures it, and makes the commands that the benchmarks time."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from workload import EXPECTED, INSTRUCTION

HERE = Path(__file__).parent
CHAOSBENCH = [sys.executable, "-m", "chaosbench"]
QUIET = {
    "PYTHONDONTWRITEBYTECODE": "",
    "DO_NOT_TRACK": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
}

_scratch = tempfile.TemporaryDirectory(prefix="chaosbench-speed-")
_names = count()


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None  # the peak of all its processes together


def scratch(suffix=""):
    return Path(_scratch.name, f"{next(_names)}{suffix}")


def run(command, memory=False):
    """Watching memory takes some CPU, so it is off for the figures that are about time."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=os.environ | QUIET, cwd=_scratch.name
        )
        peak = 0
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                peak = max(peak, sum(member.memory_info().rss for member in [root, *root.children(recursive=True)]))
            time.sleep(0.05)
        process.wait()
        seconds = time.perf_counter() - began
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read().decode()}")
    return Cost(seconds, peak / 2**20 if memory else None)


def marginal_rates(contenders, rounds=3):
    """Items a second between two sizes, which leaves start-up out. Contenders take turns; each gets its median."""
    rates = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (command, small, large) in contenders.items():
            rates[name].append((large - small) / (run(command(large)).seconds - run(command(small)).seconds))
    return {name: median(values) for name, values in rates.items()}


def scenario(agent="workload:agent", tools=None, tasks=1, **more):
    path = scratch(".json")
    declared = {
        "python_path": str(HERE),
        "agent": agent,
        "tools": {"lookup": {"mock": "workload:lookup"}} if tools is None else tools,
        "tasks": [{"id": n, "instruction": INSTRUCTION, "must_have_any": EXPECTED} for n in range(tasks)],
    }
    path.write_text(json.dumps(declared | more))
    return path


def sweep(path, *options, out=None):
    """A command for any number of episodes. Noise is off, so that the agent does the same work as on a peer."""
    return lambda episodes: [
        *CHAOSBENCH, "sweep", path, "--from", 0, "--to", 0, "--episodes", episodes, "--out", out or scratch(),
        "--no-probes", *options,
    ]  # fmt: skip


def peer_python(peer, environments, python=sys.executable):
    """The Python of the peer's own environment, which is made on first use."""
    home = Path(environments, peer).absolute()
    if not home.exists():
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", peer], check=True)
    return home / "bin" / "python"


def peer(name, python=sys.executable):
    return lambda episodes: [python, HERE / "peers.py", name, episodes, scratch()]
