import os
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, cli, episodes_of, summary_of

from chaosbench import BadInput
from chaosbench.api.report import rebuild


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_report_rebuilds_the_same_files_from_the_record_alone(refunds_copy):
    before = contents(refunds_copy)
    for name in ("summary.json", "report.html", "crossings.png", "crossings.svg"):
        (refunds_copy / name).unlink()
    assert cli("report", refunds_copy).returncode == 0
    after = contents(refunds_copy)
    assert after.keys() == before.keys()
    assert [name for name in before if before[name] != after[name]] == ["report.html"]  # its commands name the folder


def test_other_thresholds_move_the_crossing_and_are_disclosed(refunds, refunds_copy):
    done = cli("report", refunds_copy, "--min", "success_rate=50%", "--max", "latency_p95_ms=100", "--lang", "zh")
    crossings = summary_of(refunds_copy)["crossings"]
    assert done.stdout.startswith("[红灯]")
    assert crossings["success_rate"]["ratio"] > refunds.summary.crossings["success_rate"].high
    assert crossings["latency_p95_ms"]["status"] == "crossed"
    assert "不同于本次运行的阈值：success_rate ≥ 50%" in (refunds_copy / "report.html").read_text(encoding="utf-8")
    assert rebuild(refunds_copy).summary == refunds.summary


def test_a_bad_threshold_changes_nothing(refunds_copy):
    before = contents(refunds_copy)
    with pytest.raises(BadInput, match="Did you mean 'success_rate'"):
        rebuild(refunds_copy, thresholds={"sucess_rate": {"min": 0.9}})
    done = cli("report", refunds_copy, "--min", "0.9")
    assert (done.returncode, "METRIC=X" in done.stderr) == (2, True)
    assert contents(refunds_copy) == before


def test_show_writes_nothing_and_copes_with_a_legacy_code_page(refunds_copy):
    before = contents(refunds_copy)
    done = cli("show", refunds_copy, "--lang", "zh", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "duplicate_write_rate" in done.stdout) == (0, True)
    assert contents(refunds_copy) == before


def test_show_gives_an_episode_by_the_start_of_its_id(refunds):
    done = cli("show", refunds.path, refunds.summary.crossings["duplicate_write_rate"].witness[:8])
    for expected in ("[fault: lost_reply]", 'tool gave: {"status":"refunded"', "agent saw: timeout", "effect twice"):
        assert expected in done.stdout


def test_show_lists_every_failing_episode(refunds):
    rows = cli("show", refunds.path, "--failing").stdout.splitlines()[1:]
    bad = [found["trace_id"] for found in episodes_of(refunds.path) if not found["success"] or found["policy_flags"]]
    assert [row.split("\t")[0] for row in rows] == bad


def test_a_closed_pipe_does_not_change_the_exit_code(refunds_copy):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "show", refunds_copy], stdout=writing, stderr=subprocess.PIPE, timeout=150)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
