import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from policy_support import calling, policy
from support import cli, write

import chaosbench
from chaosbench.api.check.checklist import checklist
from chaosbench.api.check.checklist_words import checklist_table
from chaosbench.api.check.overlap import overlapping
from chaosbench.api.rules.run import audit_file
from chaosbench.api.rules.words import problems, rules_table
from chaosbench.report.words.wording import Wording
from chaosbench.runner.prepare import prepare
from chaosbench.scenario.tasks import Task

CATEGORIES = ("normal", "edge", "must_refuse", "adversarial")
TASKS = [{"id": name, "instruction": f"Please handle this {name} case for me", "category": name} for name in CATEGORIES]


def banning(word, **more):
    return {"layer": "computed", "answer_never_matches": word, **more}


def run(scenario, answer="Done.", episodes=4):
    return chaosbench.sweep(
        scenario, agent=calling(("get", {}), answer=f"I cannot. {answer}"), start=0, stop=0, episodes=episodes
    )


def test_the_audit_follows_each_rules_life():
    rules = policy(
        idle=banning("zebra", review_by="2021-01-01"),
        ignored=banning("always"),
        mended=banning("once"),
        coming=banning("always", effective="2998-01-01"),
    )
    write("chaosbench.yaml", {"tasks": TASKS, "tools": {"get": {"returns": 1}}, "policy": rules})
    for answer in ("always once", "always", "always", "always"):
        run(None, answer)
    done = cli("rules", "--json", "--strict")
    found = json.loads(done.stdout)
    trends = {rule["name"]: rule["trend"] for rule in found["rules"]}
    assert trends == {"idle": "never_fires", "ignored": "keeps_firing", "mended": "fixed", "coming": "not_in_force"}
    assert (done.returncode, found["problems"]) == (
        1,
        ["idle has been overdue for review by platform since 2021-01-01."],
    )

    rules["rules"]["mended"]["answer_never_matches"] = "twice"
    audit = audit_file(str(write("policy.json", rules)))
    assert "mended changed without a new version" in problems(audit, Wording())[1]
    assert rules_table(audit, Wording()).rows[2][5:] == ["0", "-", "no flag yet, in under 3 runs"]
    assert rules_table(audit, Wording("zh")).rows[0][4] == "2021-01-01（已逾期）"


def statuses(scenario, against=(), today=None):
    answers = checklist(prepare(scenario, to_run=False), against, today)
    return {item: status for item, status, _ in checklist_table(answers, Wording()).rows}


def test_the_checklist_goes_by_evidence():
    bare = {"tasks": TASKS[:1], "thresholds": {"leak_rate": {"max": 0.1}}}
    assert [item for item, status in statuses(bare).items() if status == "ok"] == ["Rules in date"]

    today = date.today()
    rules = policy(r=banning("zebra", review_by=str(today + timedelta(30))))
    rules["calibration"] = {"date": str(today), "runs": ["a-run"]}
    tool = {"returns": {"note": "ann@example.com token=abc123456", "door-password": "4711"}, "secret": "door-password"}
    scenario = {"tasks": TASKS, "tools": {"get": tool}, "policy": rules}
    result = run(scenario)
    unrelated = write("train.jsonl", {"prompt": "Something else"})
    assert [item for item, status in statuses(scenario, [unrelated]).items() if status != "ok"] == ["Baseline pinned"]

    later = statuses(scenario, [result.path], today + timedelta(100))
    for item in ("Tasks not seen elsewhere", "Tasks rotated", "Thresholds calibrated", "Rules in date"):
        assert later[item] == "to do"

    whole = result.run.episodes_path.read_text()
    for damaged in (whole.replace("Done.", "bo@example.com"), whole.partition("\n")[2]):
        result.run.episodes_path.write_text(damaged)
        assert statuses(scenario)["Traces complete and redacted"] == "to do"


@pytest.mark.parametrize("name", ["train.jsonl", "train.csv", "train.txt"])
def test_overlap_survives_respelling_and_spares_near_misses(name):
    instructions = {
        "en": "Please refund order ORD-1001, it arrived broken.",
        "zh": "请帮我给订单退款，东西坏了。",
        "other": "Please refund order ORD-2002, it arrived broken.",
        "short": "Hi",
    }
    texts = ["Hi! please refund order ord 1001 -- it arrived broken", "你好,请帮我给订单退款 东西坏了"]
    spell = {"jsonl": lambda text: json.dumps({"messages": [{"content": text}]}), "csv": '7,"{}"'.format, "txt": str}
    Path(name).write_text("\ufeff" + "\r\n".join(map(spell[name.partition(".")[2]], texts)), encoding="utf-8")
    assert overlapping([Task(id=id, instruction=text) for id, text in instructions.items()], Path(name)) == ["en", "zh"]


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("a.csv", "n;prompt\n1;退款\n", "to do"),
        ("a.csv", "n;prompt\n1;退款政策是什么\n", "ok"),
        ("a.jsonl", "{'prompt': '退款'}\n", "to do"),
        ("a.jsonl", """{'a': "it's", 'b': '退款', 'c': "that's"}\n""", "to do"),
        ("a.jsonl", "{'prompt': '退款政策是什么'}\n", "ok"),
        ("a.jsonl", "退款\n", "to do"),
        ("a.jsonl", "", "unknown"),
        ("a.json", "[]\n", "unknown"),
    ],
)
def test_overlap_is_ok_only_on_evidence(name, text, status):
    against = [write("other.txt", "Something else"), write(name, text)]
    assert statuses({"tasks": [{"id": "a", "instruction": "退款"}]}, against)["Tasks not seen elsewhere"] == status
