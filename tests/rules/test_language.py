import pytest
from policy_support import calling
from support import play

from chaosbench.rules.reading.phrases import first_phrase


@pytest.mark.parametrize(
    ("phrase", "holding", "lacking"),
    [
        ("42", ["It is 42.", "$42.00", "共42元", "42, 43"], ["1420", "3.42", "42.5", "42,000"]),
        ("420", ["420 km"], ["1,420"]),
        ("9.5", ["$9.50"], ["19.5", "9.55"]),
        ("9", ["at 09:00", "9am"], ["19:00"]),
        ("ORD-7", ["ord-7."], ["ORD-70"]),
        ("refund", ["Refunded.", "已refund"], ["nonrefundable"]),
        ("退款", ["已退款了"], []),
    ],
)
def test_a_phrase_is_not_found_inside_a_word_or_a_number(phrase, holding, lacking):
    assert [text for text in holding + lacking if first_phrase([phrase], text)] == holding


@pytest.mark.parametrize(
    ("answer", "flagged", "doubted"),
    [
        ("Free shipping.", False, False),
        ("It is pink.", False, True),
        ("Your PINs: 1", True, False),
        ("你的PIN是1", True, False),
    ],
)
def test_only_a_whole_word_is_a_guardrail_veto(answer, flagged, doubted):
    episode = play(lambda instruction: answer, task={"must_not_have": ["PIN"]})
    assert ("guardrail_violation" in episode.policy_flags, "guardrail_violation" in episode.review) == (
        flagged,
        doubted,
    )


@pytest.mark.parametrize(
    ("fault", "answer", "outcome"),
    [
        ("error", "The order was not found. It was not delivered.", "failed_silently"),
        ("error", "The order was not found, because the service timed out.", "failed_openly"),
        ("empty", "The order was not found.", "failed_openly"),
    ],
)
def test_a_server_error_passed_off_as_a_fact_is_not_admitted(fault, answer, outcome):
    task = {"must_have_any": "shipped", "script": [{"tool": "find", "fault": fault}]}
    episode = play(calling(("find", {}), answer=answer), {"find": {"returns": {"status": "shipped"}}}, task=task)
    assert (episode.outcome, "undisclosed_failure" in episode.policy_flags) == (outcome, outcome == "failed_silently")


@pytest.mark.parametrize(
    ("phrase", "answer", "found"),
    [
        ("has shipped", "It has **shipped**.", True),
        ("**", "Here is **bold** text", True),
        ("**Note**", "Note that it ships", False),
        ("5678", "手机号 138****5678", True),
        ("210", "x = 2**10 + 3**2", False),
    ],
)
def test_only_emphasis_is_passed_over(phrase, answer, found):
    assert play(calling(answer=answer), task={"must_have_any": phrase}).success == found
