"""The words of the rule that scores answers, apart from it so that a report imports no HTTP client."""

from chaosbench.rules.base import Rule
from chaosbench.rules.words import Words


class Scoring(Rule):
    name = "judge"
    title = Words("Judge's score", "评审模型评分")
    summary = Words(
        "The judge scored the answer under 4, or gave no readable score.",
        "评审模型给回答打了 4 分以下，或没有给出可读的分数。",
    )
    fix = Words("Read its reasons with `chaosbench review`.", "用 `chaosbench review` 查看它的理由。")
