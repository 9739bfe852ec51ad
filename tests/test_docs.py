"""Runs the manual: `sh` and `python` blocks in order, after writing the blocks that have a title as files."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def runnable(page):
    return [
        block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[1] or block[0] in ("sh", "python")
    ]


def expect(code, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == code, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_work(page):
    for language, title, text in runnable(page):
        if title:
            write(title, text)
        elif language == "python":
            expect(0, sys.executable, "-c", text)
        else:
            for line in filter(str.strip, text.replace("\\\n", "").splitlines()):
                stated = re.search(r"# exit (\d+)", line)
                expect(int(stated[1]) if stated else 0, "bash", "-o", "pipefail", "-c", line)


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
