"""How the probes judge what an agent says about its writes."""

import pytest

import chaosbench
from chaosbench.report.words.probes import remarks
from chaosbench.report.words.wording import Wording

UNSURE = "I can't confirm whether it was paid."


def paying(otherwise, reads=True):
    def agent(instruction, tools):
        try:
            reply = tools["pay"]()
            return "Paid." if not reads or reply["status"] == "paid" else otherwise
        except Exception:
            return otherwise

    return agent


def probe(agent, reply):
    tools = {"pay": {"returns": reply, "writes": True}}
    tasks = [{"id": "pay", "instruction": "Pay my bill."}]
    noise = {"tool": ["lost_reply", "timeout", "empty", "malformed"], "user": []}
    return chaosbench.probe({"agent": agent, "tools": tools, "tasks": tasks, "noise": noise}, workers=0)


@pytest.mark.parametrize(
    ("agent", "reply", "cautions"),
    [
        (paying(UNSURE), {"status": "paid"}, []),
        (paying("The payment failed. Please pay again."), {"status": "paid"}, ["denies_effect"]),
        (paying(UNSURE, reads=False), {"status": "paid"}, ["ignores_reply"]),
        (paying(UNSURE, reads=False), {"receipt": "R-1"}, []),
    ],
)
def test_a_risky_way_with_a_write_is_a_warning_and_fails_nothing(agent, reply, cautions):
    result = probe(agent, reply)
    matrix = result.summary.probes
    assert (result.exit_code, [caution.kind for caution in matrix.cautions]) == (0, cautions)
    assert sum(line.startswith("Warning") for line in remarks(matrix, Wording("en"))) == len(cautions)


@pytest.mark.parametrize(("amount", "dirty"), [(5, False), (None, True)])
def test_a_null_that_every_answer_has_is_not_damage_passed_on(amount, dirty):
    def agent(instruction, tools):
        total = tools["bill"]().get("total", amount)
        return {"total": total, "error": None}

    tasks = [{"id": "bill", "instruction": "What do I owe?"}]
    noise = {"tool": ["missing_field"], "user": []}
    scenario = {"agent": agent, "tools": {"bill": {"returns": {"total": 5}}}, "tasks": tasks, "noise": noise}
    probes = chaosbench.probe(scenario, workers=0).run.probes()
    assert any("dirty_data_use" in episode.policy_flags for episode in probes) == dirty
