import contextlib
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import COMMAND, EXAMPLES, cli, episodes_of, summary_of, write

import chaosbench
from chaosbench.api.report import assess, rebuild
from chaosbench.trace.folder import Run
from chaosbench.trace.writer import writing_to

OPTIONS = ["--episodes", "100", "--to", "0.3", "--concurrency", "8", "--out", "run"]
SAME = {"episodes": 100, "stop": 0.3}
FILE = Path("run/episodes.jsonl")


@pytest.fixture(autouse=True)
def scenario():
    shutil.copytree(EXAMPLES / "refunds", ".", dirs_exist_ok=True)
    write(
        "slow.py",
        """
        import asyncio, os, agents
        async def fragile(instruction, tools):
            await asyncio.sleep(float(os.environ.get("PAUSE", 0)))
            return await agents.fragile(instruction, tools)
        """,
    )
    write("chaosbench.yaml", Path("scenario.yaml").read_text().replace("agents:fragile", "slow:fragile"))


def timeless(folder):
    summary = summary_of(folder)
    for level in summary["levels"]:
        del level["metrics"]["latency_p95_ms"]
    return summary | {"run_id": None}


def assert_resumes_to_the_unbroken_result():
    assert 0 < FILE.read_bytes().count(b"\n") < 400
    assert chaosbench.sweep(out="run", resume=True, workers=2, **SAME).exit_code == 0
    chaosbench.sweep(out="whole", workers=0, **SAME)
    stored = episodes_of("run")
    assert len({episode["trace_id"] for episode in stored}) == len(stored)
    assert len([episode for episode in stored if "probe" not in episode]) == 400 < len(stored)
    assert timeless("run") == timeless("whole")


@pytest.mark.parametrize(("cut", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_cut_off_run_resumes_and_leaves_no_process(cut, code, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PAUSE", "0.15")
        running = subprocess.Popen(
            [*COMMAND, "sweep", *OPTIONS],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
    with running:
        while running.poll() is None and not (FILE.exists() and FILE.read_bytes().count(b"\n") > 120):
            time.sleep(0.02)
        with pytest.raises(chaosbench.BadInput, match="another command is writing"):
            chaosbench.sweep(out="run", resume=True, **SAME)
        family = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(cut)
        said = running.stderr.read()
    assert running.returncode == code
    assert cut == signal.SIGKILL or "--resume" in said
    assert family
    for survivor in psutil.wait_procs(family, timeout=5)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert survivor.status() == psutil.STATUS_ZOMBIE
    assert_resumes_to_the_unbroken_result()


def test_a_killed_gate_passes_nothing_and_resumes(monkeypatch):
    options = [
        "gate",
        "--agent",
        "slow:fragile",
        "--at",
        "0",
        "--episodes",
        "100",
        "--concurrency",
        "4",
        "--out",
        "run",
    ]
    with monkeypatch.context() as patch:
        patch.setenv("PAUSE", "0.15")
        running = subprocess.Popen([*COMMAND, *options])
    with running:
        while running.poll() is None and not (FILE.exists() and FILE.read_bytes().count(b"\n") > 40):
            time.sleep(0.02)
        running.kill()
    assert assess(Path("run")).exit_code == 3
    assert cli(*options, "--resume").returncode == 0
    assert len({episode["trace_id"] for episode in episodes_of("run")}) == len(episodes_of("run")) == 100


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("episodes.jsonl", lambda old: old.replace(b'"step_index":0', b'"step_index":"x"')),
        ("alerts.pending", lambda old: b"\xff\n"),
    ],
)
def test_resume_reports_damage_that_no_metric_reads(name, damage):
    small = {"episodes": 2, "stop": 0.1, "out": "run", "workers": 0, "resume": True}
    chaosbench.sweep(**small)
    Path("run", name).write_bytes(damage(FILE.read_bytes()))
    with pytest.raises(chaosbench.BadInput, match=f"{name}, line 1: damaged"):
        chaosbench.sweep(**small)


def test_a_full_disk_stops_the_run_resumably():
    done = cli("sweep", *OPTIONS, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_001, 200_001)))
    assert (done.returncode, "--resume" in done.stderr) == (3, True)
    assert FILE.stat().st_size == 200_001
    assert_resumes_to_the_unbroken_result()


def test_resume_names_what_changed_and_loses_nothing():
    small = {"episodes": 2, "stop": 0.1, "out": "run", "workers": 0}
    chaosbench.sweep(**small)
    before = FILE.read_bytes()
    with pytest.raises(chaosbench.BadInput, match="already holds a run"):
        chaosbench.sweep(**small)
    for change, named in [
        ({"seed": 1}, "seed"),
        ({"agent": "agents:careful"}, "agent"),
        ({"episodes": 4}, "`episodes`"),
    ]:
        with pytest.raises(chaosbench.BadInput, match=f"changed.*{named}"):
            chaosbench.sweep(**small | change, resume=True)
    write("chaosbench.yaml", Path("chaosbench.yaml").read_text().replace("calls: 50", "calls: 50, memory_mb: 9000"))
    assert chaosbench.sweep(**small, resume=True, concurrency=3).exit_code == 0
    write("slow.py", Path("slow.py").read_text() + "# edited")
    with pytest.raises(chaosbench.BadInput, match="the code of slow"):
        chaosbench.sweep(**small, resume=True)
    assert FILE.read_bytes() == before


def test_resume_refuses_a_changed_module_that_the_agent_imports():
    options = ["sweep", "--episodes", 2, "--to", 0.1, "--out", "run", "--resume"]
    assert cli(*options).returncode == 0
    write("agents.py", Path("agents.py").read_text() + "# edited")
    assert "the code of agents" in cli(*options).stderr


@pytest.mark.parametrize(
    ("agent", "edited"),
    [
        ("lazy:run", "brain/core.py"),
        ({"command": ["sh", "agent.sh"]}, "agent.sh"),
        ({"command": [sys.executable, "-m", "brain.core"]}, "brain/core.py"),
        ({"command": [sys.executable, "lazy.py"]}, "brain/core.py"),
    ],
)
def test_resume_refuses_code_that_is_loaded_late_or_by_a_command(agent, edited):
    write("lazy.py", "def run(instruction):\n    import brain\n    return brain.core.ANSWER")
    write("brain/__init__.py", "from . import core")
    write("brain/core.py", "ANSWER = 'yes'")
    write("agent.sh", "echo yes")
    scenario = {"agent": agent, "tasks": [{"id": 1, "instruction": "Well?"}]}
    small = {"episodes": 1, "start": 0, "stop": 0, "out": "run", "workers": 0, "resume": True}
    chaosbench.sweep(scenario, **small)
    write(edited, "# edited")
    with pytest.raises(chaosbench.BadInput, match=r"the code of (brain\.core|agent\.sh)\. Undo"):
        chaosbench.sweep(scenario, **small)


def test_a_live_write_is_on_record_before_it_is_made():
    def pay():
        return Path("run/alerts.pending").read_text()

    scenario = {
        "agent": lambda instruction: pay(),
        "tasks": [{"id": 1, "instruction": "Pay.", "must_have_any": "live write"}],
        "tools": {"pay": {"function": pay, "live": True, "writes": True}},
    }
    result = chaosbench.sweep(scenario, episodes=10, start=0, stop=0, out="run", allow_live_writes=True)
    assert [episode.trace_id in episode.answer for episode in result.run.episodes()] == [True] * 10


def test_resume_starts_a_run_that_never_got_its_folder_and_ignores_damaged_neighbours():
    write("results/other/run.json", "{")
    first = chaosbench.sweep(episodes=2, stop=0.1, workers=0, resume=True)
    assert chaosbench.sweep(episodes=2, stop=0.1, workers=0, resume=True).path == first.path


def test_repeated_and_foreign_lines_are_damage():
    small = {"episodes": 2, "stop": 0.1, "out": "run", "workers": 0, "resume": True}
    chaosbench.sweep(**small)
    chaosbench.sweep(**small | {"out": "other", "seed": 1})
    lines = FILE.read_bytes().splitlines(keepends=True)
    FILE.write_bytes(b"".join(lines[:2] * 2))
    with pytest.raises(chaosbench.BadInput, match=r"line 3: damaged .it repeats"):
        assess(Path("run"))
    shutil.copy("other/episodes.jsonl", FILE)
    with pytest.raises(chaosbench.BadInput, match="line 1: an episode of another run"):
        chaosbench.sweep(**small)


def test_a_report_is_not_rebuilt_under_a_running_command():
    with writing_to(Path("run")), pytest.raises(chaosbench.BadInput, match="another command is writing"):
        shutil.copytree(Path(__file__).parents[1] / "trace" / "format-1", "run", dirs_exist_ok=True)
        rebuild("run")


def test_a_run_overwrites_no_file_of_the_users():
    write("run/report.html", "mine")
    with pytest.raises(chaosbench.BadInput, match="would overwrite"):
        chaosbench.sweep(out="run")


def test_damage_is_reported_by_line_and_a_newer_format_is_refused():
    chaosbench.sweep(episodes=2, stop=0.1, out="run", workers=0)
    lines = FILE.read_bytes().splitlines(keepends=True)
    FILE.write_bytes(b"".join([lines[0], lines[1][:50] + b"\n", *lines[2:]]))
    with pytest.raises(chaosbench.BadInput, match="line 2: damaged"):
        list(Run("run").episodes())
    write("run/run.json", {"format": 3})
    with pytest.raises(chaosbench.BadInput, match="format 3 is newer"):
        Run("run")


READERS = {
    "on import": "PROMPT = __import__('pathlib').Path('prompt.txt').read_text()\ndef run(text): return PROMPT",
    "in an episode": "from pathlib import Path\ndef run(text): return Path('prompt.txt').read_text()",
    "and keeps a log": "from pathlib import Path\n"
    "def run(text): Path('log').write_text(str(id(text))); Path('log').read_text(); "
    "return Path('prompt.txt').read_text()",
}


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("reads", [*READERS, "as a command"])
def test_resume_says_when_nothing_ran_and_refuses_a_changed_prompt(reads, workers):
    write("reader.py", READERS.get(reads, ""))
    write("prompt.txt", "good")
    agent = "reader:run" if reads in READERS else {"command": ["cat", "prompt.txt"]}
    tasks = [{"id": "a", "instruction": "Hi", "must_have_any": "good"}]
    write("chaosbench.yaml", {"agent": agent, "tasks": tasks, "noise": {}})

    def resumed():
        result = chaosbench.gate(at=0, episodes=2, confidence=0, out="run", resume=True, workers=workers)
        return result.exit_code, any("Nothing ran" in reason for reason in result.conclusion.reasons)

    assert [resumed(), resumed()] == [(0, False), (0, True)]
    write("prompt.txt", "bad")
    with pytest.raises(chaosbench.BadInput, match=r"has changed since the run began: prompt\.txt\."):
        resumed()
