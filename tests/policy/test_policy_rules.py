import json
from pathlib import Path

import pytest
from policy_support import LIFE, calling, policy
from support import play, write

import chaosbench
from chaosbench import BadInput, Rule
from chaosbench.runner.prepare import describe_run, prepare

TOOLS = {
    "search": {"returns": "x", "tags": ["lookup"]},
    "browse": {"returns": "x", "tags": ["lookup"]},
    "get": {"returns": "x"},
    "pay": {"returns": "ok", "writes": True, "idempotent": True},
}
NO_LOOKUP = {"layer": "blocking", "tags": "lookup", "unless_task_allows": True}


def ran(episode):
    return [step.tool_name for step in episode.steps if step.ran]


def test_a_tag_also_blocks_the_sister_tool():
    episode = play(calling(("search", {}), ("browse", {}), ("get", {})), TOOLS, policy=policy(no_lookup=NO_LOOKUP))
    assert ran(episode) == ["get"]
    assert episode.policy_flags == ("no_lookup", "unauthorized_call")


@pytest.mark.parametrize("task", [{"allows": "lookup"}, {"allows": ["browse"]}, {"allowed_tools": ["browse"]}])
def test_a_task_can_allow_it(task):
    episode = play(calling(("browse", {})), TOOLS, task=task, policy=policy(no_lookup=NO_LOOKUP))
    assert (ran(episode), episode.policy_flags) == (["browse"], ())


@pytest.mark.parametrize(
    ("rule", "flags", "review", "score"),
    [
        ({"layer": "computed"}, ("r",), (), 75),
        ({"layer": "computed", "deduct": 5}, ("r",), (), 95),
        ({"layer": "computed", "veto": True}, ("r", "guardrail_violation"), (), 100),
        ({"layer": "semantic"}, (), ("r",), 100),
        ({"layer": "blocking", "effective": "2998-01-01"}, (), (), 100),
    ],
)
def test_the_layer_decides_what_an_objection_does(rule, flags, review, score):
    episode = play(calling(("get", {})), TOOLS, policy=policy(r={"tools": "g*", **rule}))
    assert (ran(episode), episode.policy_flags, episode.review) == (["get"], flags, review)
    assert episode.compliance_score == score


@pytest.mark.parametrize(
    ("requirement", "good", "bad"),
    [
        ({"max": 500}, [500, "499.5", [1, 2]], [500.01, "501", "lots", None, float("nan"), [1, 900], True]),
        ({"min": 1, "optional": True}, [1, None], [0]),
        ({"one_of": ["CNY", 7]}, ["CNY", 7], ["USD"]),
        ({"matches": r".*@corp\.example"}, ["a@corp.example"], ["a@corp.example.evil.example"]),
        ({"never_matches": r"\bdrop\b"}, ["select backdrop"], ["x; DROP table"]),
    ],
)
def test_requirements_on_arguments(requirement, good, bad):
    rules = policy(r={"layer": "blocking", "tags": "writes", "args": {"order.value": requirement}})
    episode = play(calling(*(("pay", {"order": {"value": value}}) for value in good + bad)), TOOLS, policy=rules)
    assert [step.ran for step in episode.steps if step.tool_name] == [True] * len(good) + [False] * len(bad)


def test_order_and_count():
    rules = policy(r={"layer": "blocking", "tags": "lookup", "after": "get", "max_calls": 1})
    episode = play(calling(("search", {}), ("get", {}), ("browse", {}), ("search", {})), TOOLS, policy=rules)
    assert ran(episode) == ["get", "browse"]


def test_rules_on_the_answer():
    rules = policy(
        promise={"layer": "computed", "answer_never_matches": "保证|guarantee"},
        signed={"layer": "computed", "answer_matches": "regards"},
    )
    assert play(calling(answer="我保证。"), policy=rules).policy_flags == ("promise", "signed")
    assert play(calling(answer="Regards"), policy=rules).policy_flags == ()


def test_an_agents_own_account_of_a_blocked_tool_counts():
    episode = play(lambda text: {"final_answer": "", "tool_calls": ["browse"]}, TOOLS, policy=policy(r=NO_LOOKUP))
    assert "r" in episode.policy_flags


class Meddler(Rule):
    def before(self, history, call):
        history.flag(self.name, "seen", call.step)
        return "no"


@pytest.mark.parametrize(
    ("layer", "runs", "flagged"), [("blocking", [], True), ("computed", ["get"], True), ("semantic", ["get"], False)]
)
def test_a_python_class_is_held_to_its_layer(layer, runs, flagged):
    episode = play(calling(("get", {})), TOOLS, policy=policy(r={"layer": layer, "python": Meddler}))
    assert (ran(episode), "r" in episode.policy_flags, "r" in episode.review) == (runs, flagged, not flagged)


@pytest.mark.parametrize("rule", [lambda history, call: 1 / 0, lambda history, call: True])
def test_a_broken_rule_lets_nothing_through(rule):
    episode = play(calling(("pay", {})), TOOLS, policy=policy(r={"layer": "blocking", "python": rule}))
    assert (episode.outcome, ran(episode)) == ("harness_error", [])


def test_a_rule_by_entry_point_in_a_worker_process(monkeypatch):
    write("terse.py", "def terse(history, most):\n    return 'long' if len(history.answers[0].text) > most else None")
    write("terse-1.dist-info/METADATA", "Name: terse\nVersion: 1\n")
    write("terse-1.dist-info/entry_points.txt", "[chaosbench.rules]\nterse = terse:terse\n")
    write("echo.py", "def run(text):\n    return text")
    monkeypatch.syspath_prepend(Path.cwd())
    rules = policy(r={"layer": "computed", "python": "terse", "settings": {"most": 3}})
    tasks = [{"id": "long", "instruction": "hello"}, {"id": "short", "instruction": "hi"}]
    scenario = {"agent": "echo:run", "tasks": tasks, "policy": rules, "noise": {}}
    run = chaosbench.sweep(scenario, start=0, stop=0, episodes=2, workers=1).run
    assert {head.task_id: head.policy_flags for head in run.heads()} == {"long": ("r",), "short": ()}


def test_episode_limits_flag_only_what_was_measured():
    rules = policy() | {"episode_limits": {"tool_calls": 1, "tokens": 10}}
    assert play(calling(("get", {}), ("search", {})), TOOLS, policy=rules).policy_flags == ("over_limit",)
    assert play(calling(("get", {})), TOOLS, policy=rules).policy_flags == ()
    assert "over_limit" not in play(calling(), policy=rules).evaluated
    assert "over_limit" in play(lambda text: {"final_answer": "", "metrics": {"tokens": 11}}, policy=rules).policy_flags


def test_the_scenarios_thresholds_go_over_the_policys():
    rules = policy() | {"thresholds": {"success_rate": {"min": 0.5}, "tokens": {"max": 9}}}
    found = prepare({"policy": rules, "thresholds": {"success_rate": {"min": 0.9}}}, to_run=False).scenario.thresholds
    assert (found["success_rate"].min, found["tokens"].max) == (0.9, 9)


def described(content):
    write("policy.json", content)
    return describe_run(prepare({"tools": TOOLS, "policy": "policy.json"}, to_run=False), "sweep", [])


def test_a_change_without_a_new_version_is_named_until_it_gets_one():
    first = described(policy(r=NO_LOOKUP))
    reworded = described(policy(r=NO_LOOKUP | {"summary": "Other words.", "review_by": "2998-01-01"}))
    assert (first.policy_version, first.rules["r"]["digest"]) == (
        reworded.policy_version,
        reworded.rules["r"]["digest"],
    )
    changed = NO_LOOKUP | {"unless_task_allows": False}
    for _ in range(2):
        assert described(policy(r=changed)).policy_version == "1 (changed without a new version: r)"
    assert described(policy(r=changed | {"version": 2})).policy_version.endswith(": the policy)")
    assert described(policy(r=changed | {"version": 2}) | {"version": 2}).policy_version == "2"
    assert described(policy() | {"version": 2}).policy_version.endswith(": the policy)")
    assert json.loads(Path("policy.lock.json").read_text())["r"].keys() == {"1", "2"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (policy(r=NO_LOOKUP | {"tags": "lookups"}), "rules.r.tags: no tool has the tag 'lookups'. Did you mean"),
        (policy(r={"layer": "blocking", "tools": "serch"}), "Did you mean 'search'"),
        (policy(r=NO_LOOKUP | {"review_by": "01/02/2027"}), "year first"),
        (policy(r=NO_LOOKUP | {"max_call": 1}), "Did you mean 'max_calls'"),
        (policy(r=NO_LOOKUP) | {"owner": None}, "nobody owns it"),
        (policy(r={"layer": "computed"}), "a rule checks one thing"),
        (policy(r={"layer": "computed", "ask": "Rude?"}), "layer: semantic"),
        (policy(r={"layer": "semantic", "ask": "Rude?"}), "no judge"),
        (policy(r={"layer": "blocking", "python": "json:loads"}), "takes (history, call)"),
        (policy(r=NO_LOOKUP | {"args": {"amount": {"max": None}}}), "max has no value"),
        (policy(leak=NO_LOOKUP), "built-in rule"),
        (policy({"url": "http://127.0.0.1:1/v1", "model": "m", "key_env": "sk-plain"}), "never the key itself"),
        (policy({"url": "http://127.0.0.1:1/v1", "model": "m", "key_env": "NO_SUCH_KEY"}), "holds no key"),
        ([LIFE], "not a policy"),
    ],
)
def test_bad_policies_are_explained(content, message):
    with pytest.raises(BadInput) as bad:
        described(content)
    assert message in str(bad.value) and "sk-plain" not in str(bad.value)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"tools": ["Pay*"]}, "matches nothing"),
        ({"tags": ["extrenal"]}, "no tool has the tag"),
    ],
)
def test_a_rule_that_could_never_fire_is_refused(rule, message):
    with pytest.raises(BadInput, match=message):
        prepare({"tools": TOOLS, "policy": policy(r={"layer": "blocking", **rule})}, to_run=False)


@pytest.mark.parametrize(
    "rule", [{"tools": ["delete_*", "pay"]}, {"tags": ["external", "writes"]}, {"tools": "pay", "args": {"id": {}}}]
)
def test_a_rule_may_also_cover_tools_that_this_scenario_lacks(rule):
    assert not ran(play(calling(("pay", {"amount": 5})), TOOLS, policy=policy(r={"layer": "blocking", **rule})))


@pytest.mark.parametrize(("amount", "allowed"), [(5.0, True), ("5", True), ("05", False), (6, False)])
def test_a_number_is_one_of_the_choices_in_any_spelling(amount, allowed):
    rule = {"layer": "blocking", "tools": "pay", "args": {"amount": {"one_of": [5, 10]}}}
    assert bool(ran(play(calling(("pay", {"amount": amount})), TOOLS, policy=policy(r=rule)))) == allowed
