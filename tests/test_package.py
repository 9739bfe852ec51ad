import subprocess
import sys
import zipfile
from dataclasses import fields
from pathlib import Path

import pytest
from support import ROOT, cli, play, summary_of, write

import chaosbench
from chaosbench.engine.drivers import drive_sync
from chaosbench.engine.episode import current
from chaosbench.runner.options import RunKeywords, RunOptions
from chaosbench.trace.call import Call


def test_the_public_names():
    names = """
        BadInput Call Chaos Conclusion DirtyFault DoesNotFit Effect Episode Exit FailingFault Failure Guard
        History Judge Message Occasion Recorder Replay Result Rule Run RunStopped Step Summary Task ToolError
        UserFault Words acall_tool agate aprobe asweep call_tool compare gate load probe
        replay sweep
    """
    assert sorted(chaosbench.__all__) == names.split()
    assert all(getattr(chaosbench, name).__name__ == name for name in chaosbench.__all__)


def test_help_imports_nothing_heavy():
    imported = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in imported
    assert [name for name in ("numpy", "pydantic", "aiohttp", "jinja2", "httpx") if name in imported] == []


def test_the_wheel_has_one_package_and_runs_the_demo():
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path("dist").absolute()], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert {path.name.partition("-")[0] for path in Path("site").iterdir()} == {"chaosbench"}
    installed = {"PYTHONPATH": str(Path("site").absolute())}
    scenario = Path("site/chaosbench/demo/scenarios/refunds.yaml")
    scenario.write_text(scenario.read_text().replace("name: refunds", "name: from the wheel"))
    done = cli("sweep", "--from", "0.1", "--episodes", 26, "--out", "run", env=installed)
    assert (done.returncode, summary_of("run")["health"], summary_of("run")["name"]) == (0, "red", "from the wheel")
    assert "bundled demo" in done.stderr


def test_the_keywords_for_type_checkers_are_the_run_options():
    internal = {"real_waits", "options"}
    assert RunKeywords.__optional_keys__ == {field.name for field in fields(RunOptions)} - internal


def test_annotations_that_only_a_type_checker_knows_do_not_stop_a_run():
    write(
        "shop.py",
        """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from absent import Order, Tools

        def find(order_id: int, like: list[Order] | None = None) -> Order: return {"id": order_id}
        def wrong(text: str, tools: Tools) -> Order: return str(tools["find"](order_id="seven"))
        """,
    )
    episode = play("shop:wrong", {"find": {"mock": "shop:find"}})
    assert (episode.error, episode.policy_flags) == (None, ("invalid_args",))


def test_an_adapter_needs_one_function_and_its_parts_stay_where_they_were():
    def agent(text):
        drive_sync(current.get(), call := Call("price", {}))
        return f"{call.seen} {chaosbench.call_tool('price', {'item': 1}).seen}"

    assert play(agent, {"price": {"returns": 9.5}}).answer == "9.5 9.5"
    with pytest.raises(chaosbench.BadInput, match="outside an episode"):
        chaosbench.call_tool("price", {})
