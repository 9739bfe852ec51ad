import shutil
from pathlib import Path

import pytest
from support import EXAMPLES

import chaosbench
from chaosbench.trace.folder import Level, RunInfo
from chaosbench.trace.record import Episode, Step
from chaosbench.trace.writer import RunWriter


@pytest.fixture(scope="session")
def refunds(tmp_path_factory):
    """A sweep of the fragile agent, shared: copy it before changing it."""
    out = tmp_path_factory.mktemp("refunds") / "run"
    return chaosbench.sweep(EXAMPLES / "refunds" / "scenario.yaml", episodes=60, workers=1, out=out)


@pytest.fixture
def refunds_copy(refunds):
    return Path(shutil.copytree(refunds.path, "run"))


@pytest.fixture
def episode():
    """Makes a record by hand, with `text` wherever a user, a tool or an agent can put some."""

    def make(trace_id, success=False, *, text="hello", calls=1, level=0, ratio=0.0, **fields):
        steps = [Step(0, "user_input", None, None, text, None, None, None, (), None)]
        steps += [
            Step(index, "tool_call", None, "look", text, text, None, None, (), "malformed", original_digest=f"{text}!")
            for index in range(1, calls + 1)
        ]
        steps.append(Step(calls + 1, "model_output", None, None, None, text, None, None, (), None))
        outcome = "succeeded" if success else "failed_silently"
        defaults = {"task_id": "task", "trial": 0, "outcome": outcome, "policy_flags": (), "review": ()}
        return Episode(trace_id=trace_id, ratio=ratio, level=level, success=success, steps=steps, **defaults | fields)

    return make


@pytest.fixture
def write_run():
    def write(episodes, levels=None, path="run", **fields):
        defaults = {"run_id": str(path), "kind": "sweep", "name": "made", "created_at": "2026-01-01T00:00:00+00:00"}
        info = RunInfo(levels=[Level(0.0, 0)] if levels is None else levels, **defaults | fields)
        with RunWriter(Path(path), info) as writer:
            writer.add(episodes)
        return Path(path)

    return write


@pytest.fixture
def markup():
    return (
        "</script></style></svg><script>document.title='run'</script><img src=x onerror=document.title='run'>"
        "\"'><marquee>[blink]x[/oops] {{ 7 * 7 }} :smile: \x1b[2J\x07\u202e"
    )
