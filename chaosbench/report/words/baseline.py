"""What is said about pinning a baseline."""

import re
from pathlib import Path

from chaosbench.report.words.wording import Wording

_NOT_PASSED = {
    r"it was made by (.+), not by gate": r"它由 \1 生成，而不是 gate",
    r"it ran only some of the tasks .*": "它只运行了部分任务（--quick）",
    r"its comparison with the baseline needs a review .*": "它与基线的比较结果需要人工复核",
    r"its gate failed": "门禁未通过",
    r"its gate was inconclusive": "门禁无法判定",
}


def why_not_passed_text(why: str, say: Wording) -> str:
    """`why` is what `why_not_passed` gave, which errors quote too."""
    matches = ((re.fullmatch(pattern, why), chinese) for pattern, chinese in _NOT_PASSED.items())
    return say(why, next((match.expand(chinese) for match, chinese in matches if match), why))


def pinned_text(run: Path, home: Path, say: Wording) -> str:
    return say(
        f"Pinned {run} in {home}. Commit that folder, and gate with --baseline.",
        f"已将 {run} 设为基线，保存在 {home}。请提交该目录，之后运行门禁时加上 --baseline。",
    )
