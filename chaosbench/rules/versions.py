"""Notices a rule, or a policy, that changed while its version stayed the same.

The lock file beside a policy keeps the digest that each version had when a run first used it. Committed with the
policy, it lets a fresh checkout notice too.
"""

import ast
import inspect
import json
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from textwrap import dedent
from typing import Any

import msgspec

from chaosbench.errors import BadInput
from chaosbench.scenario.code import resolve
from chaosbench.scenario.files import read_text
from chaosbench.scenario.policy import Policy
from chaosbench.scenario.policy_rules import LIFE_CYCLE, DeclaredRule
from chaosbench.trace.files import write_json

WHOLE_POLICY = "the policy"  # no rule's name holds a space

Lock = dict[str, dict[str, str]]  # by rule, each version's digest


def digest(content: Any) -> str:
    return blake2b(json.dumps(content, sort_keys=True, default=str).encode(), digest_size=6).hexdigest()


def rule_digest(rule: DeclaredRule) -> str:
    """Of what the rule does. Its wording, owner and dates may change freely, as may comments in its code."""
    content = rule.model_dump(exclude_defaults=True, exclude=LIFE_CYCLE | {"summary", "fix"})
    if rule.python is not None:
        with suppress(OSError, TypeError, SyntaxError):  # code with no source is known by its name alone
            content["code"] = ast.unparse(ast.parse(dedent(inspect.getsource(resolve(rule.python)))))
    return digest(content)


def lock_path(policy_path: Path) -> Path:
    return policy_path.with_name(f"{policy_path.stem}.lock.json")


def changed_without_version(policy: Policy, remember: bool = False) -> list[str]:
    """The rules, and WHOLE_POLICY, whose version once meant something else. `remember` locks new versions."""
    if policy.path is None:
        return []
    path = lock_path(policy.path)
    lock = _read_lock(path)
    current = {name: (rule.version, rule_digest(rule)) for name, rule in policy.rules.items()}
    current[WHOLE_POLICY] = policy.version, _policy_digest(policy)
    is_new = any(version not in lock.get(name, ()) for name, (version, _) in current.items())
    changed = [
        name for name, (version, now) in current.items() if lock.setdefault(name, {}).setdefault(version, now) != now
    ]
    if remember and is_new:
        with suppress(OSError):  # a read-only checkout still runs
            write_json(path, lock)
    return changed


def _policy_digest(policy: Policy) -> str:
    content = policy.model_dump(exclude_defaults=True, include={"tags", "thresholds", "episode_limits"})
    content["rules"] = {name: [rule.version, rule.effective] for name, rule in policy.rules.items()}
    if policy.judge:
        content["judge"] = policy.judge.model_dump(include={"model", "scores", "criteria"})
    return digest(content)


def _read_lock(path: Path) -> Lock:
    if not path.exists():
        return {}
    try:
        return msgspec.json.decode(read_text(path), type=Lock)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path}: damaged ({error}). Restore it, or delete it to start afresh.") from None
