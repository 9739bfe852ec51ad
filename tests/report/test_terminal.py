import shlex
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from chaosbench.analysis.metrics import METRICS
from chaosbench.api.report import assess
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion, Table
from chaosbench.report.terminal.result import print_result
from chaosbench.report.terminal.timeline import print_timeline
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.rules import rule_text
from chaosbench.report.words.summary import first_sentence
from chaosbench.report.words.wording import Wording, amount, ratio_text
from chaosbench.rules.catalogue import BUILT_IN
from chaosbench.runner.publish import Result
from chaosbench.trace.folder import Level, StoredThreshold
from chaosbench.trace.record import Finding


def printed(result, lang="en", **options):
    console = Console(file=StringIO(), **{"width": 80, "force_terminal": False} | options)
    print_result(console, result.analysis, result.conclusion, lang)
    return console.file.getvalue()


def test_the_result_gives_verdict_cause_fix_and_replay(refunds):
    text = printed(refunds)
    assert text.startswith("[RED] First to break: ")
    assert "refund runs but its reply is lost" in text
    assert refunds.run.info.rules["duplicate_write"]["fix"] in text
    for metric in ("leak_rate", "duplicate_write_rate", "false_success_rate"):
        assert f"chaosbench replay {refunds.path} {refunds.summary.crossings[metric].witness}\n" in text
    assert "tokens, cost_usd" in text.partition("Not measured:")[2]
    assert str(refunds.path / "report.html") in text


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_ten_levels_fit_in_eighty_columns(refunds, lang):
    lines = Text.from_ansi(printed(refunds, lang, force_terminal=True)).plain.splitlines()
    assert [line for line in lines if cell_len(line) > 80 and str(refunds.path) not in line] == []
    [row] = [line for line in lines if line.startswith(("  Faults delivered", "  实际故障"))]
    delivered = [float(cell) / 100 for cell in row.partition("%")[2].split()]
    assert delivered == pytest.approx(
        [level.faults / level.opportunities for level in refunds.summary.levels], abs=0.006
    )


def test_the_sentence_gives_the_crossing_its_interval_and_the_safe_ratio(refunds):
    tolerated = {metric: StoredThreshold(max=1) for metric, found in refunds.summary.crossings.items() if found.witness}
    summary = assess(refunds.path, tolerated | {"tool_calls": StoredThreshold(max=99)}).summary
    found = summary.crossings["success_rate"]
    at, low, high, safe = map(ratio_text, (found.ratio, found.low, found.high, summary.safe_ratio))
    assert first_sentence(summary, Wording()) == (
        f"First to break: success (≥ 85%), at noise ratio {at} (95% interval {low} to {high}); safe up to {safe}."
    )


@pytest.mark.parametrize(
    ("successes", "expected"),
    [
        ([], "No episode was recorded"),
        ([True], "too few episodes to call any ratio safe"),
        ([None] * 50, "success_rate was not measured"),
        ([True, False] * 25, "Success (≥ 85%) fails with no noise added, at 50%; no ratio is safe"),
    ],
)
def test_the_sentence_says_why_there_is_no_safe_ratio(write_run, episode, successes, expected):
    run = write_run([episode(str(place), success) for place, success in enumerate(successes)])
    assert expected in first_sentence(assess(run).summary, Wording())


def test_a_gate_is_not_headed_by_a_health_that_contradicts_it(refunds):
    conclusion = Conclusion(Exit.COULD_NOT_TELL, "GATE INCONCLUSIVE", fields={"verdict": "inconclusive"})
    assert printed(Result(refunds.analysis, conclusion)).startswith("GATE INCONCLUSIVE\n")


def test_markup_and_control_characters_stay_text(write_run, episode, markup):
    bad = episode("a", text=markup, task_id=markup, error=markup, findings=(Finding("leak", markup, (1,)),))
    analysis = assess(write_run([bad], notes={markup: 1}, policy_version=markup)).analysis
    conclusion = Conclusion(Exit.DONE, markup, [markup], [Table(markup, [markup], [[markup]])])
    console = Console(file=StringIO(), width=500, force_terminal=False)  # rich's defaults read markup and emoji
    print_result(console, analysis, conclusion)
    print_timeline(console, bad)
    text = console.file.getvalue()
    assert text.count(one_line(markup)) == 7 + 8
    assert not set(text) & set("\x1b\x07\u202e")


def test_a_replay_command_survives_the_shell(write_run, episode):
    leaked = episode("-a; b", policy_flags=("leak",), evaluated=("leak",))
    text = printed(assess(write_run([leaked], [Level(0.0, 1)], path="my $run")))
    [line] = [line for line in text.splitlines() if "chaosbench replay" in line]
    assert shlex.split(line) == ["chaosbench", "replay", "--", "my $run", "-a; b"]


@given(st.text(st.characters()))
def test_any_text_becomes_one_line_that_encodes(text):
    line = one_line(text)
    assert len(line.splitlines()) <= 1
    assert line.encode().decode() == line


@pytest.mark.parametrize(
    ("metric", "value", "expected"),
    [
        ("success_rate", 0.9996, "99.96%"),
        ("leak_rate", 0.000001, "<0.01%"),
        ("leak_rate", 0, "0%"),
        ("leak_rate", None, "–"),
        ("latency_p95_ms", 30_200, "30s"),
        ("cost_usd", 0.0000421, "$0.000042"),
        ("tokens", 125_300, "125k"),
    ],
)
def test_amounts_never_round_to_never_or_always(metric, value, expected):
    assert amount(metric, value) == expected


def test_every_built_in_rule_and_metric_has_chinese(refunds):
    assert [metric for metric in METRICS if Wording("zh").name(metric).isascii()] == []
    for rule in BUILT_IN:
        assert not any(text.isascii() for text in rule_text(refunds.run.info, rule.name, Wording("zh"))), rule.name
