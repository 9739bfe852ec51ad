from datetime import date
from itertools import cycle
from pathlib import Path

import pytest
import yaml
from gate_support import failing, gate, said
from support import cli, write

from chaosbench.api.calibrate.run import calibrate
from chaosbench.api.calibrate.words import calibration_conclusion
from chaosbench.errors import BadInput
from chaosbench.report.words.wording import Wording


def spending(*tokens):
    amounts = cycle(tokens)

    async def agent(instruction):
        return {"final_answer": "done", "metrics": {"total_tokens": next(amounts)}}

    return agent


def good_run(scenario=None):
    return gate(spending(*[100] * 9, 1000), scenario, episodes=100)


def test_a_percentile_limits_episodes_and_a_mean_limits_the_mean():
    good = good_run()
    assert cli("calibrate", good.path, "--at", "0", "--margin", "20%").returncode == 0
    policy = yaml.safe_load(Path("policy.yaml").read_text())
    assert policy["episode_limits"] == {"tokens": 1200}
    assert policy["thresholds"]["tokens"] == {"max": 228, "alert": True}
    assert policy["thresholds"]["leak_rate"] == {"max": 0}
    assert (policy["calibration"]["date"], policy["calibration"]["runs"]) == (str(date.today()), [good.summary.run_id])
    assert policy["calibration"]["evidence"]["episode_limits.tokens"]["observed"] == 1000
    same = good_run({"policy": "policy.yaml"})
    assert (same.exit_code, "Warning: Tokens" in said(same)) == (0, False)
    costly = gate(spending(2000), {"policy": "policy.yaml"})
    assert "Warning: Tokens" in said(costly)
    assert costly.summary.levels[0].metrics["over_limit_rate"].value == 1


@pytest.mark.parametrize("name", ["policy.yaml", "policy.json"])
def test_the_rest_of_the_policy_is_kept(name):
    text = '{"version": "v9", "owner": "支付组", "thresholds": {"success_rate": {"min": 0.9}, "tokens": {"max": 5}}}'
    if name.endswith("yaml"):
        text = "\ufeff# 请勿删除\r\n" + yaml.safe_dump(yaml.safe_load(text), allow_unicode=True).replace("\n", "\r\n")
    Path(name).write_bytes(text.encode())
    good = good_run()
    shown = calibration_conclusion(calibrate(good.path, policy=name, at=0, dry_run=True), Wording("zh"))
    assert "未写入" in shown.reasons[0] and ["tokens", "5", "247", "190", "30%"] in shown.tables[0].rows
    assert Path(name).read_bytes() == text.encode()
    calibrate(good.path, policy=name, at=0)
    written = Path(name).read_text(encoding="utf-8")
    policy = yaml.safe_load(written)
    assert (policy["version"], policy["owner"], "请勿删除" in written) == ("v10", "支付组", name.endswith("yaml"))
    assert (policy["thresholds"]["success_rate"], policy["thresholds"]["tokens"]) == ({"min": 0.9}, {"max": 247})


def test_it_refuses_poor_evidence_and_other_files():
    good = good_run()
    write("scenario.yaml", "agent: a:b")
    for run, options, why in [
        (gate(failing(every=2), episodes=100), {}, "misses the threshold"),
        (gate(failing()), {}, "too few"),
        (good, {"at": 0.1}, "no level at ratio 0.1"),
        (good, {"margin": 0.9}, "--margin"),
        (good, {"policy": "scenario.yaml"}, "version"),
    ]:
        with pytest.raises(BadInput, match=why):
            calibrate(run.path, **{"at": 0, **options})
    assert not Path("policy.yaml").exists()


def test_the_gate_warns_of_a_stale_calibration():
    write("policy.yaml", "version: 1\ncalibration: {date: 2020-01-01, runs: [old]}")
    assert "calibrated on 2020-01-01" in said(gate(failing(), {"policy": "policy.yaml"}))
