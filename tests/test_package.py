import subprocess
import sys
import zipfile
from pathlib import Path

from support import ROOT, cli, summary_of

import chaosbench


def test_the_public_names():
    names = """
        BadInput Call Chaos Conclusion DirtyFault DoesNotFit Effect Episode Exit FailingFault Failure Guard
        History Judge Message Occasion Recorder Replay Result Rule Run RunStopped Step Summary Task ToolError
        UserFault acall_tool agate aprobe asweep call_tool compare gate load probe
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
