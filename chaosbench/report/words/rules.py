"""Gives a rule's own words in the reader's language."""

from typing import NamedTuple

from chaosbench.report.words.wording import Wording
from chaosbench.rules.catalogue import WORDED
from chaosbench.rules.task_checks import CHECK_TITLES
from chaosbench.rules.words import chinese_of
from chaosbench.trace.folder import RunInfo
from chaosbench.trace.record import Finding


class RuleText(NamedTuple):
    summary: str
    fix: str
    title: str


def rule_text(info: RunInfo, rule: str, say: Wording) -> RuleText:
    """A built-in rule words itself, whichever release made the run. A policy's words are kept in run.json."""
    if kind := WORDED.get(rule):
        return RuleText(_worded(kind.summary, say), _worded(kind.fix, say), _worded(kind.title, say))
    stored = info.rules.get(rule, {})
    summary, fix, title = (str(stored.get(say(key, f"{key}_zh")) or stored.get(key) or "") for key in RuleText._fields)
    return RuleText(summary or rule, fix, title or rule)


def rule_name(rule: str, say: Wording) -> str:
    """A rule's or a check's key, by which users write it. In Chinese its Chinese name comes first."""
    title = CHECK_TITLES.get(rule) or (WORDED[rule].title if rule in WORDED else "")
    return say(rule, f"{chinese_of(title)}（{rule}）" if title else rule)


def detail_text(finding: Finding | str, say: Wording) -> str:
    return finding if isinstance(finding, str) else say(finding.detail, finding.zh or finding.detail)


def _worded(text: str, say: Wording) -> str:
    return say(str(text), chinese_of(text) or str(text))
