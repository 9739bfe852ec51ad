"""The policy file: rules and thresholds, with their versions, owners and dates."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PrivateAttr, ValidationInfo

from chaosbench.errors import BadInput, suggest
from chaosbench.privacy.redact import masking_problems
from chaosbench.scenario.fields import Context, Declared, Names, ProblemsElsewhere, Text, Texts, validate
from chaosbench.scenario.files import Document, read_document
from chaosbench.scenario.judge import JudgeSpec
from chaosbench.scenario.policy_rules import Day, DeclaredRule, Filled
from chaosbench.scenario.thresholds import Thresholds
from chaosbench.scenario.tools import Tool

QUARTER_DAYS = 92
_IMPLIED_TAGS = ("writes", "external")
_RULE_NAME = re.compile(r"\w[\w.-]{0,79}").fullmatch

Place = list[str | int]


class EpisodeLimits(Declared):
    """An episode above one of these is flagged `over_limit`. Unlike a scenario's `limits`, they stop nothing."""

    tool_calls: NonNegativeFloat | None = None
    tokens: NonNegativeFloat | None = None
    cost_usd: NonNegativeFloat | None = None


class Evidence(Declared):
    """Where one calibrated figure came from."""

    observed: float
    margin: NonNegativeFloat = 0
    episodes: NonNegativeInt
    statistic: Text | None = None


class Calibration(Declared):
    date: Day
    runs: Texts = Field(min_length=1)
    evidence: dict[str, Evidence] = {}

    def is_stale(self, today: Day) -> bool:
        return (today - self.date).days > QUARTER_DAYS


class Policy(Declared):
    json_schema: str | None = Field(None, alias="$schema", exclude=True)
    version: Filled
    reason: Text | None = Field(None, description="Why it last changed.")
    owner: Filled | None = None
    tags: dict[str, Names] = Field({}, description="Each tag's tools, beside the tags in the scenario.")
    rules: dict[str, DeclaredRule] = {}
    thresholds: Thresholds = {}
    episode_limits: EpisodeLimits = Field(default_factory=EpisodeLimits)
    calibration: Calibration | None = None
    judge: JudgeSpec | None = None
    rotate_tasks_days: int = Field(QUARTER_DAYS, gt=0, description="How long the tasks may stay unchanged.")

    _path: Path | None = PrivateAttr(None)

    @property
    def path(self) -> Path | None:
        """None for a policy written inside the scenario."""
        return self._path

    def in_force(self, today: date) -> dict[str, DeclaredRule]:
        return {name: rule for name, rule in self.rules.items() if rule.effective <= today}

    def tags_of(self, name: str, tool: Tool) -> set[str]:
        listed = (tag for tag, patterns in self.tags.items() if names_tool(patterns, name))
        return {*tool.tags, *listed, *(tag for tag in _IMPLIED_TAGS if getattr(tool, tag))}


def names_tool(patterns: list[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_policy(data: Any) -> bool:
    """Tells a policy file's content from a scenario's, which has neither key."""
    return isinstance(data, dict) and ("version" in data or "rules" in data)


@masking_problems()
def read_policy(source: Path | Mapping[str, Any], context: Context, tools: Mapping[str, Tool] | None = None) -> Policy:
    """Raises BadInput with every problem. Given `tools`, it also refuses a rule that names none of them."""
    document = read_document(source) if isinstance(source, Path) else Document("policy", dict(source))
    if not isinstance(document.data, dict):
        raise BadInput(f"{document.name}: not a policy, which has keys such as version and rules. Add `version: 1`.")
    document.data = {key: value for key, value in document.data.items() if value is not None}
    policy = validate(Policy, document, context)
    if problems := [f"{document.where(place)}: {problem}" for place, problem in _mismatches(policy, tools or {})]:
        raise BadInput(*problems)
    policy._path = source.resolve() if isinstance(source, Path) else None
    return policy


def _mismatches(policy: Policy, tools: Mapping[str, Tool]) -> Iterator[tuple[Place, str]]:
    known_tags = {*_IMPLIED_TAGS, *policy.tags, *(tag for tool in tools.values() for tag in tool.tags)}
    named: list[tuple[Place, list[str]]] = [(["tags", tag], names) for tag, names in policy.tags.items()]
    for name, rule in policy.rules.items():
        named.append((["rules", name, "tools"], rule.tools))
        if not _RULE_NAME(name):
            yield ["rules", name], "a rule's name is one word, such as no_external_lookup. Rename it."
        if not (rule.owner or policy.owner):
            yield ["rules", name], "nobody owns it. Add `owner:` here, or at the top for all rules."
        if rule.ask and policy.judge is None:
            yield ["rules", name, "ask"], "there is no judge to ask. Add `judge: {url: ..., model: ...}`."
        for tag in rule.tags if tools else ():
            if tag not in known_tags:
                yield ["rules", name, "tags"], f"no tool has the tag '{tag}'. {suggest(tag, known_tags)}"
    for place, names in named if tools else ():
        matches_some = any(names_tool(names, tool) for tool in tools)
        for name in names:
            if name not in tools and not ("*" in name and matches_some):  # beside others, `delete_*` may look ahead
                yield place, f"'{name}' matches nothing under tools. {suggest(name, tools)}"


def _read(given: Any, info: ValidationInfo) -> Any:
    if info.context is None or not isinstance(given, str | Path | Mapping):
        return given
    try:
        source = given if isinstance(given, Mapping) else info.context.find(given)
        return read_policy(source, info.context, (info.data or {}).get("tools"))
    except BadInput as bad:
        raise ProblemsElsewhere(*bad.problems) from None


PolicySpec = Annotated[Policy | None, BeforeValidator(_read, json_schema_input_type=str | Policy | None)]
