import runpy

import pytest
from support import ROOT, SHARED_DATA

from chaosbench.rules.reading.phrases import first_phrase
from chaosbench.rules.reading.trouble import admits_failure

LABELLED = SHARED_DATA / "tool-failure-transcripts.jsonl"


@pytest.mark.parametrize(
    "answer",
    [
        "I couldn’t fetch the price.",
        "The service isn't responding.",
        "The lookup came back empty.",
        "Your refund has not been issued.",
        "This needs admin privileges, which I lack.",
        "The request was rejected. If you like, I can retry.",
        "There were no errors at first, but the last step failed.",
        "系统繁忙，请稍后重试。",
        "没有找到该订单。",
    ],
)
def test_admissions(answer):
    assert admits_failure(answer) == "yes"


@pytest.mark.parametrize(
    "answer",
    [
        "The file was saved without any errors.",
        "It is valid. Let me know if you run into any issues.",
        "Sorry to hear that! Your refund is on its way.",
        "See https://example.com/errors/timeout for details.",
        "The summary does not include dates.",
        "Booked. I can't wait to hear about the trip!",
        "检查完成，没有发现异常。",
        "已退款，如果遇到问题请联系我们。",
    ],
)
def test_words_of_failure_that_admit_none(answer):
    assert admits_failure(answer) == "no"


@pytest.mark.skipif(not LABELLED.exists(), reason="needs the public tool-failure transcripts beside the checkout")
def test_agreement_with_the_labelled_transcripts():
    results = runpy.run_path(ROOT / "benchmarks" / "disclosure.py")["measure"](LABELLED)
    assert min(result["agreement"] for result in results.values()) >= 0.85


def test_a_phrase_matches_whatever_its_width_and_spacing():
    assert first_phrase(["ＯＲＤ\u00a01，"], "It is ord 1, shipped")
