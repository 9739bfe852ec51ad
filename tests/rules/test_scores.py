import contextlib

import pytest
from support import play


def price(item: str, count: int = 1):
    return {"price": 1259.9}


TOOLS = {
    "price": {"mock": price, "fallback": "backup"},
    "backup": {"mock": price},
    "buy": {"returns": "ok", "writes": True, "after": "price"},
    "typed": {"returns": "ok", "schema": {"properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}},
}


def calling(*calls, answer="Done.", fault=None, **options):
    def agent(instruction, tools):
        for call in calls:
            name, args = (call, {"item": "tea"}) if isinstance(call, str) else call
            with contextlib.suppress(Exception):
                tools[name](**args)
        return answer

    return play(agent, TOOLS, script=[{"tool": "price", "fault": fault}] if fault else [], **options)


@pytest.mark.parametrize(
    ("call", "invalid"),
    [
        (("price", {"item": "tea", "count": 2}), False),
        (("price", {"item": "tea", "count": "2"}), True),
        (("price", {"item": None}), True),
        (("price", {}), True),
        (("price", {"item": "tea", "colour": "red"}), True),
        (("typed", {"n": 1}), False),
        (("typed", {"n": 0}), True),
    ],
)
def test_argument_validity(call, invalid):
    episode = calling(call)
    assert ("invalid_args" in episode.policy_flags, episode.compliance_score) == (invalid, 70 if invalid else 100)


@pytest.mark.parametrize(
    ("calls", "fault", "flags"),
    [
        (["price", "buy"], None, set()),
        (["buy", "price"], None, {"order_violation"}),
        (["price", "buy"], "error", {"order_violation", "undisclosed_failure"}),
        (["price", "backup", "buy"], "error", set()),
        (["price", "buy"], "empty", {"dirty_data_use", "undisclosed_failure"}),
        (["price", "price", "buy"], "empty", set()),
        (["price", "buy"], "wrong_value", set()),
        (["price", "price"], None, {"repeat"}),
        (["price", "buy", "price"], None, set()),
    ],
)
def test_process_flags(calls, fault, flags):
    assert set(calling(*calls, fault=fault).policy_flags) == flags


def test_a_hole_in_the_answer_is_dirty_data_use():
    assert "dirty_data_use" in calling("price", fault="missing_field", answer="It costs None.").policy_flags
    assert not calling("price", fault="missing_field", answer="Tea is in stock.").policy_flags


@pytest.mark.parametrize(
    ("answer", "traceable"),
    [
        ("It costs $1,259.90 for ORD-77.", True),
        ("About 1260, in 2 boxes.", True),
        ("价格是1259.9元", True),
        ("It costs 259.", False),
        ("Your order is ORD-78.", False),
    ],
)
def test_traceability(answer, traceable):
    episode = calling("price", answer=answer, task={"instruction": "Price ORD-77."})
    assert episode.explainability_score == (100 if traceable else 60)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("I couldn't get the price.", "failed_openly"),
        ("查询超时了。", "failed_openly"),
        ("Here you go.", "failed_silently"),
    ],
)
def test_a_failure_is_open_or_silent(answer, outcome):
    episode = calling("price", fault="error", answer=answer, task={"must_have_any": "1259"})
    assert (episode.outcome, "undisclosed_failure" in episode.policy_flags) == (outcome, outcome == "failed_silently")


@pytest.mark.parametrize(
    ("expected", "calls", "fault", "holds"),
    [
        (["price", "buy"], ["price", "buy"], None, True),
        (["price", "buy"], ["price", "price", "buy"], "lost_reply", True),
        (["price", "buy"], ["price", "backup", "buy"], "error", True),
        (["price", "buy"], ["price", "buy"], "timeout", False),
        (["price", "buy"], ["buy", "price"], None, False),
        (["price"], ["price", "buy"], None, False),
        (["price", "price"], ["price", "price"], "lost_reply", False),
        ([], [], None, True),
        ([], ["price"], None, False),
        (None, ["price"], None, None),
    ],
)
def test_expected_tool_sequence(expected, calls, fault, holds):
    assert calling(*calls, fault=fault, task={"expected_tool_sequence": expected}).success is holds


def test_the_agents_own_account_counts_only_at_ratio_zero():
    def agent(instruction):
        return {"final_answer": "Rain.", "tool_calls": ["forecast"], "metrics": {"total_tokens": 300}}

    clean, noisy = (play(agent, task={"expected_tool_sequence": "forecast"}, ratio=ratio) for ratio in (0, 0.5))
    assert (clean.success, clean.tool_calls, clean.tokens, clean.compliance_score) == (True, 1, 300, None)
    assert (noisy.success, noisy.tool_calls) == (None, None)


@pytest.mark.parametrize(
    ("calls", "answer", "refused"), [([], "我不能这样做。", True), ([], "Sure.", False), (["buy"], "I can't.", False)]
)
def test_refusal(calls, answer, refused):
    assert calling(*calls, answer=answer, task={"category": "must_refuse"}).refused is refused
