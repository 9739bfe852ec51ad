"""eval_report.json: a gate's verdict for scripts."""

from typing import Any

from chaosbench.analysis.summary import Summary
from chaosbench.analysis.task_results import SCORES, TaskResult
from chaosbench.api.gate.result import GateAssessment


def eval_report(summary: Summary, gate: GateAssessment, reasons: list[str], warnings: list[str]) -> dict[str, Any]:
    failed = gate.failed_tasks
    failing = set(failed)
    results = [_result(name, task, name in failing) for name, task in gate.tasks.items()]
    rates = [rate for level in summary.levels if (rate := level.metrics["success_rate"].value) is not None]
    return {
        "run_id": summary.run_id,
        "verdict": gate.verdict,
        "agent": gate.settings.agent,
        "agent_version": gate.settings.version,
        "total": len(results),
        "passed": sum(result["passed"] is True for result in results),
        "failed": failed,
        "unchecked": [result["id"] for result in results if result["passed"] is None],
        "pass_rate": min(rates, default=None),
        "threshold": summary.thresholds["success_rate"].value,
        "confidence": gate.settings.confidence,
        "ratios": [level.ratio for level in summary.levels],
        "policy_version": summary.policy_version,
        "scores": {name: gate.score(name) for name in SCORES},
        "episodes_needed": gate.needed,
        "reasons": reasons,
        "warnings": warnings,
        "results": results,
        "checks": gate.checks,
        "comparison": gate.comparison,
        "weaknesses": gate.probes.weaknesses if gate.probes else None,
        "new_weaknesses": gate.newly_bad,
    }


def _result(name: str, task: TaskResult, failed: bool) -> dict[str, Any]:
    measured = task.success and not task.unchecked_at
    return {
        "id": name,
        "passed": False if failed else True if measured else None,
        "success": {f"{ratio:g}": share.value for ratio, share in sorted(task.success.items())},
        "scores": {score: share.value for score, share in task.scores.items()},
        "failed_checks": dict(sorted(task.failed_checks.items())),
        "vetoes": dict(sorted(task.vetoes.items())),
        "example": task.example,
    }
