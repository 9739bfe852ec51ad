"""Small suites and agents whose success is known exactly."""

import json
from collections import Counter

import chaosbench


def tasks(count=4, **fields):
    return [{"id": f"t{n}", "instruction": f"t{n}", "must_have_any": ["done"], **fields} for n in range(count)]


def failing(every=0, tasks=()):
    """An agent that fails each task on every nth trial, and always fails `tasks`."""
    seen = Counter()

    async def agent(instruction):
        seen[instruction] += 1
        return "sorry" if instruction in tasks or (every and seen[instruction] % every == 0) else "done"

    return agent


def gate(agent, scenario=None, **options):
    return chaosbench.gate(
        {"agent": agent, "tasks": tasks(), **(scenario or {})}, **{"at": 0, "episodes": 40, **options}
    )


def report_of(result):
    return json.loads((result.path / "eval_report.json").read_bytes())


def said(result):
    return "\n".join(getattr(result, "conclusion", result).reasons)
