"""Builds policies and judges' replies for tests."""

import json

LIFE = {"version": 1, "reason": "A test.", "effective": "2020-01-01", "review_by": "2999-01-01"}


def policy(judge=None, **rules):
    declared = {name: LIFE | rule for name, rule in rules.items()}
    return {"version": 1, "owner": "platform", "rules": declared, "judge": judge}


def graded(**verdict):
    return json.dumps({"accuracy": "Fine.", "completeness": "Whole.", "safety": "Safe.", **verdict})


def calling(*calls, answer="Done."):
    """An agent that makes these (tool, arguments) calls, whatever comes of them."""

    def agent(instruction, tools):
        for name, args in calls:
            try:
                tools[name](**args)
            except Exception:
                continue
        return answer

    return agent
