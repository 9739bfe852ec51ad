"""Runs the manual: `sh` and `python` blocks in order, after writing the blocks that have a title as files."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from support import ROOT, write

from chaosbench.cli.app import build
from chaosbench.runner.prepare import prepare

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def runnable(page):
    return [
        block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[1] or block[0] in ("sh", "python")
    ]


def shown_only(wanted):
    """Blocks that can't run by themselves: part of a file, or a command that needs a server or a key."""
    blocks = ((page, *block) for page in PAGES for block in BLOCK.findall(page.read_text(encoding="utf-8")))
    return [pytest.param(text, id=page.name) for page, kind, title, text in blocks if kind == wanted and not title]


def expect(codes, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode in codes, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_work(page):
    for language, title, text in runnable(page):
        if title:
            write(title, text)
        elif language == "python":
            expect([0], sys.executable, "-c", text)
        else:
            for line in filter(str.strip, text.replace("\\\n", "").splitlines()):
                stated = re.search(r"# exit (\d+)", line)
                usual = [0, 3] if line.startswith("chaosbench load") else [0]  # a busy machine makes a level invalid
                expect([int(stated[1])] if stated else usual, "bash", "-o", "pipefail", "-c", line)


@pytest.mark.parametrize("text", shown_only("yaml"))
def test_a_part_of_a_scenario_is_valid(text, monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "token")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    write("calls.jsonl", "")
    part = yaml.safe_load(text)
    tools = {"get_order": {"returns": 1}, "backup_search": {"returns": 1}, **part.pop("tools", {})}
    if "recording" in part:
        tools["recorded"] = {"recording": part.pop("recording")}
    if "judge" in part:
        part = {"policy": {"version": 1, **part}}
    assert prepare({"tasks": [{"id": 1, "instruction": "Hi"}], "tools": tools, **part}, to_run=False).scenario.tasks


@pytest.mark.parametrize("text", [block for block in shown_only("console") if "chaosbench " in block.values[0]])
def test_a_command_that_is_only_shown_has_those_options(text):
    commands = typer.main.get_command(build()).commands
    for line in re.findall(r"(?:^|\$ |/)chaosbench (.*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))
    ):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
