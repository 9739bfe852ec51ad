import contextlib
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import cli, summary_of, write

from chaosbench import BadInput
from chaosbench.runner.prepare import prepare
from chaosbench.scenario.yaml_reader import YamlReader

CLEAN = [("007", "明天下雨吗？", ["59.90", "no"], ["a", "b"]), ("2", "Say: hi; twice", [], None)]


def tasks_in(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    tasks = prepare(dataset=name, to_run=False).scenario.tasks
    return [(task.id, task.instruction, task.must_have_any, task.expected_tool_sequence) for task in tasks]


RECORDS = [
    {
        "id": "007",
        "instruction": "明天下雨吗？",
        "must_have_any": ["59.90", "no"],
        "expected_tool_sequence": ["a", "b"],
    },
    {"id": 2, "instruction": "Say: hi; twice", "must_have_any": None, "owner": "kept as metadata"},
]
FILES = {
    "任务.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"tasks": RECORDS}),
    "t.jsonl": "\n\n".join(map(json.dumps, RECORDS)) + "\n",
    "t.yaml": "- id: 007\n  instruction: 明天下雨吗？\n"
    "  must_have_any: [59.90, no]\n  expected_tool_sequence: [a, b]\n\n"
    "- {id: 2, instruction: 'Say: hi; twice'}\n",
    "t.csv": "id,instruction,must_have_any,expected_tool_sequence\n"
    '007,明天下雨吗？,59.90|no,"a, b"\n2,Say: hi; twice,,\n',
    "sheet.CSV": "Golden cases;;;\n\nID; Instruction;Must have any;Expected-Tool-Sequence;\n"
    '007;明天下雨吗？;"59.90\nno";'
    '"[""a"", ""b""]";\n;;;;\n2;"Say: hi; twice"\n',
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_task_files_read_the_same_however_they_are_saved(name, saved):
    assert tasks_in(name, saved(FILES[name])) == CLEAN


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", "[]", "no tasks"),
        ("t.json", '[{"id": 1, "id": 2}]', "'id' appears twice"),
        ("t.json", '[{"id": 1,}]', "line 1, column 1.: not valid JSON"),
        ("t.json", "[" * 100_000, "nested deeper"),
        ("t.json", "[" * 70 + "]" * 70, "nested deeper"),
        ("t.jsonl", '{"id": 1, "instruction": "a"}\n\n{"id": "1", "instruction": "b"}', "line 3.*'1' is used twice"),
        ("t.yaml", "- id: 1\n  id: 2", "line 2: the key 'id' appears twice"),
        ("t.yaml", "- id: 1\n  instruction: a\n  must_have_all: x", "line 3.*Did you mean 'must_have_any'"),
        ("t.yaml", "- id: 1\n  instruction: a: b", "line 2: not valid YAML"),
        ("t.yaml", "- id: !!python/name:os.system x", "tag"),
        ("t.yaml", "&a [*a]", "names no finished"),
        ("t.yaml", BOMB, "aliases expand"),
        ("t.yaml", "[" * 100_000, "nest"),
        ("t.yaml", "[" * 70 + "]" * 70, "nested deeper"),
        ("t.csv", "id,instruction\n1,你好".encode("gbk"), "not UTF-8"),
        ("t.csv", "id,instruction\n1,Hello, world", "line 2: more cells than named columns"),
        ("t.csv", 'id,instruction\n1,"Hello\n2,there', "line 2: not valid CSV"),
        ("t.csv", "id,instruction,ID\n1,a,2", "'id' appears twice"),
        ("t.csv", "name,text\n1,a", "no header"),
        ("t.csv", 'id,instruction,must_not_have\n1,Hi,"password, secret"', "one phrase or several"),
        ("t.csv", "id,instruction,must_not_have\n1,Hi,密码、口令", "one phrase or several"),
        ("t.yaml", "- id: 1\n  instruction: 退款 order #1234 in full", "'#1234' for a comment"),
        ("t.yaml", "- {id: 1, instruction: Hi, must_have: x}", "Did you mean 'must_have_any'"),
        ("t.yaml", "- {id: a.b@example.com, instruction: Hi}", "neutral id"),
        ("t.yaml", "- id: 1\n  instruction: Hi\n  must_not_have: [密码是，验证码是]", "line 3.*one phrase or several"),
        ("t.yaml", "- id: 1\n  instruction: Hi\n  must_not_have: “password”", "curly quotes"),
        ("t.yaml", "- id: 1\n  instruction: Hi\n  must_not_have: |\n    pin\n    password", "one phrase or several"),
        ("t.yaml", "- {id: 1, instruction: Hi, please refund order 12}", "the comma before 'please refund"),
        ("t.yaml", "- id: 1\n  instruction：你好\n  notes: x", "line 2: 'instruction：' has a full-width colon"),
        ("t.csv", "id,instruction,\n1,Hello, world", "more cells than named columns"),
        ("t.yaml", "- {id: 1, instruction: Hi, Must not have: [pin，password]}", "one phrase or several"),
        ("t.yaml", "- id: 1\n  instruction: Hi\n  must_not_have:\n    -pin\n    -password", "one phrase or several"),
        ("t.yaml", "- {id: 1, instruction: Hi, must_have_any: [$1,000]}", "1,000 could be one phrase or two"),
        ("t.yaml", "tasks:\n- {id: 1, instruction: Hi}\nmust_not_have: [pin]", "line 3.*in no task"),
        ("t.csv", "id,instruction,must_not_have\n1,Hi,“pin”", "curly quotes"),
        ("t.csv", "id,instruction,must_not_have\n1,Hi,[pin]", "could be a list"),
        ("t.csv", "id,instruction,Must not have (one per line)\n1,Hi,pin", "unknown key"),
        ("t.yaml", f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "line 2: nested deeper"),
        ("t.yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "aliases expand"),
        ("t.xlsx", b"PK", "CSV UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(name, content, message):
    with pytest.raises(BadInput, match=f"{name}.*{message}"):
        tasks_in(name, content)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r'tools: {t: {writes: true, claim: "\bdone"}}', "backspace"),
        ("tools: {t: {writes: true, claim: 退款｜退回}}", "full-width ｜"),
        ("tools: {t: {writes: true, claim: 'a{99999999999}'}}", "not a regular expression"),
        ("tools:\n  t:\n    returns: Order #1234 has shipped", "for a comment"),
        ("tools: {t: {returns: {price: 1,299}}}", "the comma before '299'"),
        ("tools: {t: {schema: {$ref: '#/nope'}}}", "leads nowhere"),
        ("thresholds: {tool_calls: {max: 150%}}", "is an amount"),
        ("thresholds: {leak_rate: {min: 0}}", "is a max"),
        ("thresholds: {success_rate: {max: 0.85}}", "is a min"),
        ("tasks: ~tasks.csv", "No such file"),
    ],
)
def test_a_scenario_that_would_mean_something_else_is_refused(line, message):
    with pytest.raises(BadInput, match=message):
        prepare(write("s.yaml", line), to_run=False)


def test_a_check_beside_the_tasks_may_be_their_anchor():
    text = "must_have_any: &good [done]\ntasks: [{id: 1, instruction: Hi, must_have_any: *good}]"
    assert tasks_in("t.yaml", text) == [("1", "Hi", ["done"], None)]


def test_a_scenario_reads_the_same_as_windows_saves_it():
    text = "name: 退款\ntasks:\n\n  - id: 7\n    instruction: |\n      你好\n      Hi\ntools:\n  查询: {returns: no}\n"
    Path("场景.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    saved, clean = (prepare(path, to_run=False).scenario for path in ("场景.yaml", write("clean.yaml", text)))
    assert saved.model_dump() == clean.model_dump()
    assert (saved.tasks[0].instruction, saved.tools["查询"].returns) == ("你好\nHi", "no")


def test_a_file_past_the_size_limit_is_refused_unread():
    with open("t.jsonl", "wb") as file:
        file.truncate((64 << 20) + 1)
    with pytest.raises(BadInput, match="limit of 64 MB"):
        prepare(dataset="t.jsonl", to_run=False)


def test_a_ratio_may_be_a_percentage():
    assert cli("sweep", "--from", "10%", "--to", "10%", "--episodes", 1, "--out", "run").returncode == 0
    assert [level["ratio"] for level in summary_of("run")["levels"]] == [0, 0.1]


def test_what_only_looks_like_a_pitfall_is_read():
    text = """
        name: support-bot@v2.prod
        tasks:
          - id: reset_pwd:01
            instruction: Hi
            category: edge #(was normal)
            must_have_any: "Paris, France"
            must_not_have:
              - Sure, here is
              - 抱歉，无法退款
              - <|im_start|>
        tools: {a: {returns: 1, writes: true, claim: '状态[：｜]已退款', schema: {properties: {$ref: {type: string}}}}}
        noise:
          tool: {timeout: 2, error}
          user:
            - typos #500
    """
    scenario = prepare(write("s.yaml", text), to_run=False).scenario
    assert (scenario.name, list(scenario.noise.tool)) == ("support-bot@v2.prod", ["timeout", "error"])
    assert scenario.tasks[0].must_have_any == ["Paris, France"]
    assert scenario.tasks[0].must_not_have == ["Sure, here is", "抱歉，无法退款", "<|im_start|>"]


def test_names_and_percentages_are_read_as_meant():
    thresholds = "thresholds: {success_rate: {min: 90%}, compliance_score: {min: 90%}}"
    write("s.yaml", f"tools:\n  t:\n    secret: pin, token\n    sensitive: [“电话”，地址]\n{thresholds}")
    write("t.csv", ",id,instruction,Allows,must_not_have\n0,1,Hi,lookup|search,密码｜口令")
    scenario = prepare("s.yaml", dataset="t.csv", to_run=False).scenario
    assert scenario.private_fields == {"pin", "token", "电话", "地址"}
    assert [threshold.min for threshold in scenario.thresholds.values()] == [0.9, 90]
    assert (scenario.tasks[0].allows, scenario.tasks[0].must_not_have) == (["lookup", "search"], ["密码", "口令"])


def test_yaml_scalars_mean_what_people_meant():
    write("s.yaml", "tools:\n  t: {returns: {id: 7, country: no, on: 2026-01-02}, writes: no}\nlimits: {calls: 1e3}")
    scenario = prepare("s.yaml", to_run=False).scenario
    tool = scenario.tools["t"]
    assert (tool.returns, tool.writes, scenario.limits.calls) == (
        {"id": 7, "country": "no", "on": "2026-01-02"},
        False,
        1000,
    )


def test_all_problems_are_listed_at_once_and_nothing_runs():
    write(
        "chaosbench.yaml",
        """\
        agent: nowhere:run
        tasks: [{id: a}, {id: b, instruction: Hi., expected_tool_sequence: [lokup]}]
        tools:
          lookup: {mokc: json:loads}
          pay: {returns: 1, claim: "(", after: [lookp]}
        noise: {tool: {timout: 1, latency: {secs: 2}}}
        thresholds: {succes_rate: {min: 0.9}}
        """,
    )
    done = cli("sweep")
    assert (done.returncode, Path("results").exists()) == (2, False)
    for expected in [
        "line 1: agent: no module 'nowhere'",
        "line 2: tasks[0].instruction: is missing",
        "'lokup' is not under tools. Did you mean 'lookup'?",
        "line 4: tools.lookup.mokc: unknown key. Did you mean 'mock'?",
        "tools.lookup: nothing answers it",
        "tools.pay.claim: '(' is not a regular expression",
        "'lookp' is not under tools",
        "Did you mean 'timeout'?",
        "It takes: weight, seconds",
        "Did you mean 'success_rate'?",
    ]:
        assert expected in done.stderr


def test_a_ratio_may_be_a_percentage_and_a_bare_ten_suggests_one():
    assert "Did you mean 10% or 0.1?" in cli("sweep", "--from", "10").stderr
    assert "--from 0.2 --to 0.1" in cli("sweep", "--from", "20%", "--to", "10%").stderr


def test_two_scenarios_may_each_have_their_own_agent_module():
    from chaosbench.scenario.code import resolve

    for folder in ("one", "two"):
        write(f"{folder}/agent.py", f"def run(instruction): return '{folder}'")
        write(f"{folder}/s.json", {"agent": "agent:run"})
        assert resolve(prepare(f"{folder}/s.json", to_run=False).scenario.agent)("") == folder


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.text("abc 中:#-\n'\"", max_size=6),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("abc", min_size=1), inner),
        max_leaves=12,
    )
)
def test_the_yaml_reader_reads_back_what_pyyaml_writes(data):
    assert YamlReader(()).read(yaml.safe_dump(data, allow_unicode=True)) == data


@pytest.mark.parametrize("name", FILES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.integers(0, 200), cut=st.integers(0, 9), junk=st.text("\"'[]{},;:|&*!<-\n\0\\ a1", max_size=5))
def test_a_mangled_file_gives_tasks_or_bad_input(name, at, cut, junk):
    with contextlib.suppress(BadInput):
        assert all(id and text for id, text, *_ in tasks_in(name, FILES[name][:at] + junk + FILES[name][at + cut :]))
