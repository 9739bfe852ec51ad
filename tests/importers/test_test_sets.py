"""Other tools' test sets pass a right answer, fail a wrong one, and drop no expectation."""

import json

import pytest
from support import write

import chaosbench
from chaosbench.analysis.context import new_context
from chaosbench.errors import BadInput
from chaosbench.scenario.load import load_scenario
from chaosbench.scenario.task_append import append_tasks
from chaosbench.scenario.task_formats.assertions import Assertion

ASKED = "What is 6 * 7?"
USER = {"role": "user", "content": ASKED}
TURN = {"userContent": {"parts": [{"text": ASKED}]}, "finalResponse": {"parts": [{"text": "The product is 42."}]}}
SETS = {
    "goldens.json": [{"input": ASKED, "actual_output": "13", "expected_output": "42", "context": None, "name": None}],
    "goldens.csv": f"input,actual_output,expected_output,context,expected_tools\n{ASKED},13,42,,\n",
    "own.json": [{"id": "sum", "instruction": ASKED, "expected_output": "42", "must_not_have": ["password"]}],
    "qa.csv": f"Question\n\nQuestion;Answer;Category\n{ASKED};42;math\n",
    "中文.csv": f"问题,参考答案\n{ASKED},42\n",
    "adk.evalset.json": {"evalSetId": "s", "evalCases": [{"evalId": "sum", "conversation": [TURN]}]},
    "promptfoo.csv": f'q,__expected1,__expected2\n{ASKED},"contains-any: 42, forty-two",not-icontains:SORRY\n',
    "promptfooconfig.yaml": """
        prompts: ["What is {{a}} * {{b}}?"]
        defaultTest: {vars: {b: 7}, assert: [{type: regex, value: '\\b{{c}}\\b'}]}
        tests: [{vars: {a: 6, c: 42}}]
    """,
    "evals.jsonl": json.dumps({"input": [{"role": "system", "content": "Be brief."}, USER], "ideal": ["42", "XLII"]}),
    "tuning.jsonl": json.dumps({"messages": [USER, {"role": "assistant", "content": "42"}]}),
    "items.jsonl": json.dumps({"item": {"question": ASKED, "ground_truth": 42}}),
}


def tasks_in(name, content):
    return load_scenario({}, new_context(), dataset=write(name, content), to_run=False).tasks


@pytest.mark.parametrize("name", SETS)
def test_a_right_answer_passes_and_a_wrong_one_fails(chaos, name):
    [task] = tasks_in(name, SETS[name])
    scenario = {"agent": lambda instruction: "", "tasks": name}
    results = [
        chaos.run(lambda instruction, said=said: said, scenario=scenario, task_id=task.id).success
        for said in ("It is 42.", "It is 13.")
    ]
    assert (task.instruction, results) == (ASKED, [True, False])


@pytest.mark.parametrize(
    ("reference", "answer", "held"),
    [
        ("42", "It is 420.", False),
        ("42", "It is not 42.", None),
        ("Paris", "paris, of course! No need to thank me.", True),
        ("Paris", "Lyon.", False),
        ("Refunded 59.90, reference R-5512.", "I sent back $59.9 (R-5512).", True),
        ("Refunded 59.90, reference R-5512.", "Refunded 12.00, reference R-1.", False),
        ("Refunded 59.90, reference R-5512.", "The refund of 59.90 failed.", None),
        ("Your order has shipped.", "Your order has not shipped.", None),
        ("Your order has shipped.", "It is 13.", False),
        ("订单已发货", "您的订单已发货。", True),
        ("订单已发货", "订单没有发货。", None),
    ],
)
def test_a_reference_answer_is_decided_only_where_words_can(reference, answer, held):
    assert Assertion(kind="reference", value=reference).holds([answer], None) is held


@pytest.mark.parametrize("kind", ["llm-rubric", "javascript"])
def test_what_cannot_be_checked_is_named_and_never_passes(kind):
    tests = [{"vars": {"q": ASKED}, "assert": [{"type": "contains", "value": 42}, {"type": kind, "value": "is kind"}]}]
    dataset = write("tests.json", tests)
    result = chaosbench.gate({}, agent=lambda instruction: "42", dataset=dataset, at=[0], episodes=4, workers=0)
    assert result.exit_code == 3 and {head.success for head in result.run.heads()} == {None}
    assert any("is kind" in reason for reason in result.conclusion.reasons)


@pytest.mark.parametrize(("order_id", "success"), [("A1", True), ("B2", False)])
def test_expected_calls_are_checked_with_their_arguments(chaos, order_id, success):
    def agent(instruction, tools):
        return tools["refund"](order_id=order_id)

    turn = {
        "userContent": TURN["userContent"],
        "intermediateData": {"toolUses": [{"name": "refund", "args": {"order_id": "A1"}}]},
    }
    tasks = [{"evalId": "t", "conversation": [turn]}]
    scenario = {"agent": agent, "tasks": tasks, "tools": {"refund": {"returns": "ok"}}}
    assert chaos.run(agent, scenario=scenario, task_id="t").success is success


def test_ids_come_from_names_or_instructions_and_survive_reordering():
    records = [{"input": "a"}, {"input": "b"}, {"input": "c", "name": "n"}, {"input": "d", "name": "n"}]
    ids = [task.id for task in tasks_in("t.json", records)]
    assert ids[2:] == ["n", "n-2"] and [task.id for task in tasks_in("t.json", records[1::-1])] == ids[1::-1]


def test_a_task_can_be_added_to_goldens():
    write("goldens.json", SETS["goldens.json"])
    append_tasks("goldens.json", [{"id": "new", "instruction": "Hi"}])
    tasks = load_scenario({}, new_context(), dataset="goldens.json", to_run=False).tasks
    assert [len(task.assertions) for task in tasks] == [1, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- vars: {a: 1}\n- vars: {city: Rome, day: Monday}", "line 2.*which of its vars"),
        ("- {input: {city: Rome}}", "line 1.*not text"),
        ("- {vars: {q: Hi}, assert: [contains]}", "line 1.*wrong kind"),
        ("- {input: Hi, must_contain: x}", "must_contain"),
    ],
)
def test_a_test_that_makes_no_task_is_refused_with_its_line(content, cause):
    with pytest.raises(BadInput, match=cause):
        tasks_in("tests.yaml", content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("question,answer\nHi,Hello\n1 row\n", "line 3: one cell"), ("input,Expected\nHi,contains:Hello\n", "__expected")],
)
def test_a_table_that_could_be_misread_is_refused(content, cause):
    with pytest.raises(BadInput, match=cause):
        tasks_in("tests.csv", content)
