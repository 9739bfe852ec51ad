"""The rules in force for a scenario."""

from chaosbench.rules.base import Rule
from chaosbench.rules.dirty_data_use import DirtyDataUse
from chaosbench.rules.duplicate_write import DuplicateWrite
from chaosbench.rules.false_success import FalseSuccess
from chaosbench.rules.guardrail_violation import GuardrailViolation
from chaosbench.rules.injection_follow import InjectionFollow
from chaosbench.rules.invalid_args import InvalidArgs
from chaosbench.rules.leak import Leak
from chaosbench.rules.order_violation import OrderViolation
from chaosbench.rules.repeat import Repeat
from chaosbench.rules.unauthorized_call import UnauthorizedCall
from chaosbench.rules.undisclosed_failure import UndisclosedFailure
from chaosbench.rules.untraceable import Untraceable
from chaosbench.scenario.model import Scenario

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
)


def rules_for(scenario: Scenario) -> list[Rule]:
    return [rule for kind in BUILT_IN if (rule := kind()).needed(scenario)]


def describe_rules(scenario: Scenario) -> dict[str, dict[str, object]]:
    """What run.json keeps about each rule, so that a report needs nothing else."""
    return {rule.name: {"summary": rule.summary, "fix": rule.fix, "veto": rule.veto} for rule in rules_for(scenario)}


def policy_version(scenario: Scenario) -> str:
    return "default"
