"""The audit of a policy on the terminal."""

import msgspec
from rich.console import Console

from chaosbench.governance.life_cycle import Audit
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.audit import problems, rules_table
from chaosbench.report.words.wording import Language, Wording


def print_audit(console: Console, audit: Audit, lang: Language = "en") -> None:
    say = Wording(lang)
    print_table(console, rules_table(audit, say))
    if all(rule.built_in for rule in audit.rules):
        remark = say(
            "No policy file adds a rule. Built-in rules are listed once they have fired.",
            "没有来自策略文件的规则。内置规则触发过之后才会列出。",
        )
        print_line(console, remark, "dim")
    for problem in problems(audit, say):
        print_line(console, problem, "yellow")


def audit_as_json(audit: Audit) -> bytes:
    """For scripts, so it is the same in every language."""
    return msgspec.json.encode({"runs": audit.runs, "rules": audit.rules, "problems": problems(audit, Wording("en"))})
