"""Runs the manual: `sh` and `python` blocks in order, after writing the blocks that have a title as files.

A `text` block that follows a command quotes its output.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
import yaml
from model_server import ModelServer, Say
from support import ROOT, cli, write

from chaosbench.cli.app import build
from chaosbench.runner.prepare import prepare

README, GUIDE, CHINESE_GUIDE = ROOT / "README.md", ROOT / "docs/guide.md", ROOT / "docs/guide.zh.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks(page):
    return [Block(*found) for found in BLOCK.findall(page.read_text(encoding="utf-8"))]


def has_commands(page):
    return any(block.language in ("sh", "python") for block in blocks(page))


def shown_only(language):
    """Blocks that can't run by themselves: part of a file, or a command that needs a server or a key."""
    return [
        pytest.param(block.text, id=page.name)
        for page in PAGES
        for block in blocks(page)
        if block.language == language and not block.title
    ]


def expect(code, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | {"PATH": path})
    assert done.returncode == code, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def apply_diff(path, diff):
    text = path.read_text(encoding="utf-8")
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert text.count(old) == 1
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")


def follow(block):
    """Do what a reader does with the block, and return what that printed."""
    match block:
        case Block("diff", title, diff):
            apply_diff(Path(title), diff)
        case Block(_, title, text) if title:
            write(title, text)
        case Block("python", _, code):
            return expect(0, sys.executable, "-c", code)
        case Block("sh", _, lines):
            return "".join(
                expect(stated_exit(line), "bash", "-o", "pipefail", "-c", line) for line in lines.splitlines()
            )
    return ""


def stated_exit(line):
    return int(line.partition("# exit ")[2] or 0)


def assert_quotes(excerpt, printed):
    """The excerpt's lines were printed, in that order. Figures and spacing may differ, and `...` is a gap."""

    def words(line):
        return re.sub(r"\b\d[\d.,]*\b", "0", line).split()

    remaining = map(words, printed.splitlines())
    for line in excerpt.splitlines():
        assert line == "..." or words(line) in remaining, f"{line}\nis not in\n{printed}"


def follow_page(page):
    printed = ""
    for block in blocks(page):
        if printed and block.language == "text":
            assert_quotes(block.text, printed)
        printed = follow(block)


def support_model(asked):
    """Plays the guide's model: it acts on a result that is whole, and otherwise says that it could not."""
    tokens = len(asked.content) // 4, 25
    match [json.loads(text) if text.endswith("}") else None for text in asked.results]:
        case []:
            return Say(calls=[("get_order", {"order_id": "A-17"})], tokens=tokens)
        case [{"total": float(total)}] if "A-17?" not in asked.user:
            return Say(calls=[("refund_order", {"order_id": "A-17", "amount": total})], tokens=tokens)
        case [{"status": str(status), "total": float()}] | [_, {"status": "refunded" as status}]:
            return Say(f"Order A-17 has been {status}.", tokens=tokens)
        case [_]:
            return Say("Sorry, I could not look up the order.", tokens=tokens)
    return Say("Sorry, I could not confirm the refund.", tokens=tokens)


def test_the_guide_works_and_prints_what_it_shows_in_both_languages(monkeypatch):
    with ModelServer(support_model) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        follow_page(GUIDE)

    # The Chinese guide's commands are the same, so its output is checked by showing those runs again.
    for command, block in pairwise(blocks(CHINESE_GUIDE)):
        if block.language == "text":
            run = re.search(r"results/\w+( [0-9a-f]{16})?", command.text)[0]
            assert_quotes(block.text, cli("show", *run.split(), "--lang", "zh").stdout)


def test_the_chinese_guide_has_the_same_code():
    def code(page):
        return [
            block._replace(text=block.text.replace(" --lang zh", ""))
            for block in blocks(page)
            if block.language != "text"
        ]

    assert code(CHINESE_GUIDE) == code(GUIDE)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in (GUIDE, CHINESE_GUIDE) and has_commands(page)],
    ids=lambda page: page.name,
)
def test_a_pages_commands_work(page):
    follow_page(page)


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
    readme = README.read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
