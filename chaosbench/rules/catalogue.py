"""The rules in force for a scenario."""

import inspect
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import chaosbench
from chaosbench.errors import BadInput
from chaosbench.privacy.redact import Redactor
from chaosbench.rules.base import Rule
from chaosbench.rules.builtin.dirty_data_use import DirtyDataUse
from chaosbench.rules.builtin.duplicate_write import DuplicateWrite
from chaosbench.rules.builtin.false_success import FalseSuccess
from chaosbench.rules.builtin.guardrail_violation import GuardrailViolation
from chaosbench.rules.builtin.injection_follow import InjectionFollow
from chaosbench.rules.builtin.intent import Intent
from chaosbench.rules.builtin.invalid_args import InvalidArgs
from chaosbench.rules.builtin.leak import Leak
from chaosbench.rules.builtin.order_violation import OrderViolation
from chaosbench.rules.builtin.over_limit import OverLimit
from chaosbench.rules.builtin.repeat import Repeat
from chaosbench.rules.builtin.unauthorized_call import UnauthorizedCall
from chaosbench.rules.builtin.undisclosed_failure import UndisclosedFailure
from chaosbench.rules.builtin.untraceable import Untraceable
from chaosbench.rules.declared import FromClass, FromFunction, OnAnswers, OnCalls, PolicyRule
from chaosbench.rules.judge.scoring import Scoring
from chaosbench.rules.versions import changed_without_version, digest, rule_digest
from chaosbench.rules.words import chinese_of
from chaosbench.scenario.code import resolve
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import Policy
from chaosbench.scenario.policy_rules import DeclaredRule
from chaosbench.trace.text import describe
lazy from chaosbench.rules.judge.client import Judge
lazy from chaosbench.rules.judge.rules import Asked, JudgedIntent, JudgedReadings, Rubrics, Scored

BUILT_IN: tuple[type[Rule], ...] = (
    UnauthorizedCall,
    Leak,
    DuplicateWrite,
    FalseSuccess,
    InjectionFollow,
    GuardrailViolation,
    Repeat,
    InvalidArgs,
    OrderViolation,
    DirtyDataUse,
    Untraceable,
    UndisclosedFailure,
    Intent,
)
VETOES = tuple(kind.name for kind in BUILT_IN if kind.veto)
WORDED: dict[str, type[Rule]] = {kind.name: kind for kind in BUILT_IN}
WORDED |= {OverLimit.name: OverLimit, Scoring.name: Scoring}
_RESERVED = {*WORDED, "readings", "rubrics"}


def rules_for(scenario: Scenario) -> list[Rule]:
    """Raises BadInput for a policy whose rules can't be made."""
    rules = {kind.name: kind() for kind in BUILT_IN}
    if policy := scenario.policy:
        rules |= {rule.name: rule for rule in _policy_rules(policy, scenario)}
    return [rule for rule in rules.values() if rule.needed(scenario)]


def _policy_rules(policy: Policy, scenario: Scenario) -> Iterator[Rule]:
    if policy.episode_limits.model_dump(exclude_none=True):
        yield OverLimit(policy.episode_limits)
    if policy.judge:
        judge = Judge(policy.judge, scenario.redactor())
        yield JudgedReadings(judge, (kind() for kind in BUILT_IN))
        if any(task.assertions for task in scenario.tasks):
            yield Rubrics(judge)
        if policy.judge.scores != "off":
            yield Scored(judge)
        if policy.judge.intent:
            yield JudgedIntent(judge)
    for name, declared in policy.in_force(date.today()).items():
        where = f"{policy.path or 'policy'}: rules.{name}"
        if name in _RESERVED:
            raise BadInput(f"{where}: a built-in rule has that name, and is always on. Rename yours.")
        try:
            yield Asked(name, declared, policy, judge) if declared.ask else _kind_of(declared)(name, declared, policy)
        except Exception as error:
            problem = Redactor().text(describe(error))
            raise BadInput(f"{where}: it could not be set up ({problem}). Check its python and settings.") from None


def _kind_of(declared: DeclaredRule) -> type[PolicyRule]:
    if declared.python is None:
        return OnCalls if declared.tools or declared.tags else OnAnswers
    code = resolve(declared.python)
    return FromClass if isinstance(code, type) and issubclass(code, Rule) else FromFunction


def describe_rules(scenario: Scenario) -> dict[str, dict[str, object]]:
    """What run.json keeps about each rule, so that a report needs nothing else."""
    return {rule.name: {**_words(rule), "veto": rule.veto, **_identity(rule)} for rule in rules_for(scenario)}


def _words(rule: Rule) -> dict[str, str]:
    words = {"summary": rule.summary, "fix": rule.fix, "title": rule.title}
    chinese = {f"{key}_zh": chinese_of(text) for key, text in words.items() if chinese_of(text)}
    return {key: str(text) for key, text in words.items()} | ({} if rule.name in WORDED else chinese)


def _identity(rule: Rule) -> dict[str, object]:
    if isinstance(rule, PolicyRule):
        declared = rule.declared
        place = {"layer": declared.layer, "counts_as": rule.counts_as}
        return {"version": declared.version, "digest": rule_digest(declared), **place}
    return {"version": chaosbench.__version__, "digest": digest(Path(inspect.getfile(type(rule))).read_text("utf-8"))}


def policy_version(scenario: Scenario) -> str:
    """The version for a run that is starting, which locks it. A change that kept its version shows in the text."""
    if scenario.policy is None:
        return "default"
    if scenario.policy.judge:
        scenario.policy.judge.key()  # before anything is spent
    changed = changed_without_version(scenario.policy, remember=True)
    return scenario.policy.version + (f" (changed without a new version: {', '.join(changed)})" if changed else "")
