"""The audit of a policy in sentences and a table."""

import msgspec
from rich.console import Console

from chaosbench.api.rules.result import STREAK, Audit, Outdated, RuleAudit
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.reasons import Sentences, sentence
from chaosbench.report.words.wording import Language, Wording
from chaosbench.scenario.policy import Policy

_TRENDS = {
    "not_in_force": ("not yet in force", "尚未生效"),
    "too_few_runs": (f"no flag yet, in under {STREAK} runs", f"尚未触发（运行不足 {STREAK} 次）"),
    "never_fires": ("never fires: add a task that tempts it, or drop it", "从未触发：请补充能诱发它的任务，或将其删除"),
    "fires": ("fires at times", "偶尔触发"),
    "keeps_firing": ("keeps firing, unfixed: mend the agent or the rule", "持续触发，仍未修复：请修改智能体或规则"),
    "fixed": ("fixed, and ready to retire", "已修复，可以下线"),
}
_LAYERS = {"blocking": "阻断", "computed": "计算", "semantic": "语义"}
SENTENCES: Sentences[Outdated] = {
    "overdue": (
        "{rule} has been overdue for review by {owner} since {day}.",
        "规则 {rule} 应在 {day} 前由 {owner} 复审，现已逾期。",
    ),
    "rule_changed": (
        "{rule} changed without a new version. Raise its version, and give the reason.",
        "规则 {rule} 已改动，版本号却没有变。请更新版本号并写明原因。",
    ),
    "policy_changed": (
        "The policy changed without a new version. Raise its version, and give the reason.",
        "策略已改动，版本号却没有变。请更新版本号并写明原因。",
    ),
    "stale_calibration": (
        "The calibration of {day} is stale. Run `chaosbench calibrate` again.",
        "{day} 的校准已过期。请重新运行 `chaosbench calibrate`。",
    ),
}


def problems(audit: Audit, say: Wording) -> list[str]:
    return [sentence(problem, SENTENCES, say) for problem in audit.problems]


def rules_table(audit: Audit, say: Wording) -> Table:
    policy, runs = audit.policy, audit.runs
    title = say(
        f"Policy {policy.version if policy else 'default'}, over {runs:,} run{'s' * (runs != 1)}",
        (f"策略版本 {policy.version}" if policy else "默认策略") + f"，共 {runs:,} 次运行",
    )
    header = say.columns(
        "rule|layer|version|owner|review by|runs|flagged|state", "规则|层级|版本|负责人|复审期限|运行次数|触发回合|状态"
    )
    return Table(title, header, [_row(rule, policy, say) for rule in audit.rules])


def _row(found: RuleAudit, policy: Policy | None, say: Wording) -> list[str]:
    flagged = f"{found.flagged:,}{say(' of ', '/')}{found.episodes:,}" if found.episodes else "-"
    counts, trend = [f"{found.runs:,}", flagged], say(*_TRENDS[found.trend])
    if found.built_in or policy is None:  # these never retire
        trend = say("fixed", "已修复") if found.trend == "fixed" else trend
        return [found.name, say("built in", "内置"), "", "", "", *counts, trend]
    rule = policy.rules[found.name]
    version = rule.version + (say(" (changed)", "（已改动）") if found.changed_without_version else "")
    due = f"{rule.review_by}" + (say(" (overdue)", "（已逾期）") if found.overdue else "")
    layer = say(rule.layer, _LAYERS[rule.layer])
    return [found.name, layer, version, rule.owner or policy.owner or "", due, *counts, trend]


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
