"""What is said about pinning a baseline."""

from pathlib import Path
from typing import Literal

from chaosbench.report.words.reasons import Reason, Sentences, sentence
from chaosbench.report.words.wording import Wording

type NotPassed = Literal["no_gate", "quick", "marked_bad", "needs_review", "failed", "inconclusive"]

_NOT_PASSED: Sentences[NotPassed] = {
    "no_gate": ("it was made by {command}, not by gate", "它由 {command} 生成，而不是 gate"),
    "quick": ("it ran only some of the tasks (--quick)", "它只运行了部分任务（--quick）"),
    "marked_bad": ("its review marked {item} as bad", "复核时 {item} 被判为不合格"),
    "needs_review": (
        "its comparison with the baseline needs a review (once done, add --reviewed)",
        "它与基线的比较结果需要人工复核",
    ),
    "failed": ("its gate failed", "门禁未通过"),
    "inconclusive": ("its gate was inconclusive", "门禁无法判定"),
}


def why_not_passed_text(why: Reason[NotPassed], say: Wording) -> str:
    return sentence(why, _NOT_PASSED, say)


def pinned_text(run: Path, home: Path, say: Wording) -> str:
    return say(
        f"Pinned {run} in {home}. Commit that folder, and gate with --baseline.",
        f"已将 {run} 设为基线，保存在 {home}。请提交该目录，之后运行门禁时加上 --baseline。",
    )
