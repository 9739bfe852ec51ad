import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chaosbench.errors import BadInput
from chaosbench.scenario.task_append import append_tasks, saved_tasks
from chaosbench.scenario.task_files import read_task_file
from chaosbench.scenario.tasks import read_tasks

NEW = {
    "id": "007",
    "instruction": '=SUM(1) 退款: "now", # or\nnever',
    "must_have_any": ["no", "a|b"],
    "expected_tool_sequence": [],
    "script": [{"tool": "refund", "fault": "lost_reply", "calls": [1, 2]}],
    "seed": "12e4567890123456",
    "metadata": {"from": "12e45"},
}
FILES = [
    ("t.json", '[\n    {\n        "id": "a",\n        "instruction": "你好 ]"\n    }\n]\n'),
    ("t.json", '[{"id": "a", "instruction": "x"}]'),
    ("t.json", '{"note": "tasks", "b": {"tasks": [1]},\n "tasks": [\n  {"id": "a", "instruction": "x"}\n ], "z": []}'),
    ("t.jsonl", '{"id": "a", "instruction": "x"}'),
    ("t.yaml", "# mine\n- id: a  # first\n  instruction: 你好 😀\n# the end\n"),
    ("t.yaml", "- id: a\n  instruction: |\n    two\n    # lines"),
    ("t.yaml", "---\n- {id: a, instruction: 你好}\n...\n"),
    ("t.yml", "name: 😀 退款\ntasks:\n  - id: a\n    instruction: 你好\n\n# limits\nlimits: {calls: 3}\n"),
    ("t.yaml", "tasks:\n- id: a\n  instruction: x\nname: n\n"),
    ("t.yaml", "tasks: &all\n    - id: a\n      instruction: x\n"),
    ("t.yaml", "tasks: [{id: a, instruction: 你好}, ]  # short\n"),
    ("t.csv", 'My tasks\n\nID;Instruction;Must have any\na;"你好\n;";ok'),
    ("t.tsv", "id\tinstruction\na\tx\nid\tinstruction\n"),
]


def tasks_of(path):
    return read_tasks(read_task_file(Path(path)), None)


def assert_is_new(task):
    assert task.model_dump(exclude_defaults=True) == NEW


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("name", "text"), FILES)
def test_only_new_text_goes_in(name, text, mark, line_end):
    old = mark + text.replace("\n", line_end)
    Path(name).write_bytes(old.encode())
    [first] = tasks_of(name)
    append_tasks(name, [NEW])
    kept, added = tasks_of(name)
    assert kept == first
    assert_is_new(added)
    new = Path(name).read_bytes().decode()
    remaining = iter(new)
    assert all(character in remaining for character in old)
    if "\r\n" in old and not name.endswith("sv"):
        assert "\n" not in new.replace("\r\n", "")


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.yaml", "t.csv", "t.tsv"])
def test_a_new_file_is_made_and_can_grow(name):
    path = Path("new", name)
    append_tasks(path, [NEW])
    append_tasks(path, [{"id": "b", "instruction": "y"}, {"id": "c", "instruction": "z", "turns": ["more"]}])
    first, *others = tasks_of(path)
    assert_is_new(first)
    assert [(task.id, task.turns) for task in others] == [("b", []), ("c", ["more"])]


@pytest.mark.parametrize(("name", "text"), [("t.json", "[]"), ("t.yaml", "# later\n"), ("t.yaml", "tasks: []\n")])
def test_a_file_with_no_tasks_yet_takes_the_first(name, text):
    Path(name).write_text(text)
    append_tasks(name, [NEW])
    assert_is_new(*tasks_of(name))


def test_a_comment_stays_with_the_key_below_it():
    Path("t.yaml").write_text("tasks:\n  - {id: a, instruction: x}\n\n# why\nname: n\n")
    append_tasks("t.yaml", [{"id": "b", "instruction": "y"}])
    assert Path("t.yaml").read_text().endswith("x}\n  - id: b\n    instruction: y\n\n# why\nname: n\n")


def test_a_formula_stays_text_in_a_spreadsheet():
    append_tasks("t.csv", [NEW])
    with open("t.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["instruction"].startswith("\t=")


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("t.json", b'[{"id": "007", "instruction": "x"}]', "already has a task with the id '007'"),
        ("t.json", b'[{"id": "a",', "not valid JSON"),
        ("t.yaml", b"tasks: other.json\n", "no list of tasks"),
        ("t.csv", "id,instruction\na,你好".encode("gbk"), "not UTF-8"),
        ("t.py", b"", "this kind of file"),
    ],
)
def test_a_refusal_changes_nothing(name, content, complaint):
    Path(name).write_bytes(content)
    with pytest.raises(BadInput, match=complaint):
        append_tasks(name, [NEW])
    assert Path(name).read_bytes() == content


def test_saves_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: append_tasks("t.json", [{"id": str(n), "instruction": "x"}]), range(8)))
    assert len(saved_tasks("t.json")) == 8


def test_a_full_disk_leaves_the_file_as_it_was(fill_disk):
    append_tasks("t.yaml", [NEW])
    before = Path("t.yaml").read_bytes()
    fill_disk()
    with pytest.raises(BadInput, match="No space"):
        append_tasks("t.yaml", [NEW | {"id": "other"}])
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
