"""The rules that a policy file declares. Each finds objections; its layer decides what an objection does."""

import inspect
import math
import re
from collections.abc import Iterator
from typing import Any

from chaosbench.rules.base import Rule
from chaosbench.rules.builtin.order_violation import too_early
from chaosbench.rules.history import History
from chaosbench.rules.words import Words
from chaosbench.scenario.code import resolve
from chaosbench.scenario.policy import Policy, names_tool
from chaosbench.scenario.policy_rules import DeclaredRule, Requirement
from chaosbench.scenario.signatures import signature_of
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call, Message
from chaosbench.trace.text import as_data, as_text

_NOT_FOR_TASK = Words("this task does not allow it", "本任务不允许")
_RULED_OUT = Words("the policy rules it out", "策略禁止")


class PolicyRule(Rule):
    def __init__(self, name: str, declared: DeclaredRule, policy: Policy) -> None:
        self.name, self.declared, self.policy = name, declared, policy
        self.summary = (
            declared.summary
            or self.summary
            or Words(f"The agent broke the policy's rule {name}.", f"智能体违反了策略规则 {name}。")
        )
        owner = declared.owner or policy.owner
        self.fix = (
            declared.fix
            or self.fix
            or Words(f"See the rule with its owner, {owner}.", f"请与该规则的负责人 {owner} 核对。")
        )
        if declared.layer == "blocking":
            self.veto, self.counts_as = True, "unauthorized_call"
        elif declared.veto:
            self.veto, self.counts_as = True, "guardrail_violation"
        elif declared.layer == "computed":
            self.compliance_cost = declared.deduct

    def report(self, history: History, objection: str | None, *steps: int) -> str | None:
        """Record an objection, if there is one, and give the reason to block if this layer blocks."""
        if not objection:
            return None
        (history.doubt if self.declared.layer == "semantic" else history.flag)(self.name, objection, *steps)
        return objection if self.declared.layer == "blocking" else None


class OnCalls(PolicyRule):
    """With no requirement, any call to its tools is an objection."""

    def applies(self, history: History) -> bool:
        watched = (call for call in history.calls if self.watches(call.tool, history.tool(call.tool)))
        if self.declared.args and not all(call.args_known for call in watched):
            return False
        return history.calls_are_known or bool(history.reported_tools and not self._has_requirements)

    def watches(self, name: str, tool: Tool) -> bool:
        return names_tool(self.declared.tools, name) or bool(self._tags_of(name, tool))

    def before(self, history: History, call: Call) -> str | None:
        if self._is_allowed(history, call.tool):
            return None
        return self.report(history, next(self._objections(history, call), None), call.step)

    def at_end(self, history: History) -> None:
        for name in history.reported_tools or ():
            if self.watches(name, history.tool(name)) and not self._is_allowed(history, name):
                self.report(
                    history,
                    Words(
                        f"{name} is against the policy, and the agent reports calling it",
                        f"{name} 违反策略，而智能体自称调用了它",
                    ),
                )

    @property
    def _has_requirements(self) -> bool:
        return bool(self.declared.args or self.declared.after) or self.declared.max_calls is not None

    def _tags_of(self, name: str, tool: Tool) -> set[str]:
        return self.policy.tags_of(name, tool).intersection(self.declared.tags)

    def _is_allowed(self, history: History, name: str) -> bool:
        if not self.declared.unless_task_allows:
            return False
        allowed = history.task.allows
        by_tag = self._tags_of(name, history.tool(name)).intersection(allowed)
        return bool(by_tag) or any(history.stands_for(name, tool) for tool in allowed)

    def _objections(self, history: History, call: Call) -> Iterator[str]:
        declared = self.declared
        if not self._has_requirements:
            why = _NOT_FOR_TASK if declared.unless_task_allows else _RULED_OUT
            yield Words(f"{call.tool} may not be called: {why}", f"不得调用 {call.tool}：{why.zh}")
        for path, requirement in declared.args.items() if call.args_known else ():
            for value in _values_at(call.args, path.split(".")):
                if problem := _shortfall(value, requirement):
                    yield Words(f"{call.tool}: {path} {problem}", f"{call.tool}：{path} {problem.zh}")
        earlier = [other for other in history.calls if other is not call and not other.blocked]
        for required in declared.after:
            answered = (other for other in earlier if other.ok or not other.result_known)
            if not any(history.stands_for(other.tool, required) for other in answered):
                yield too_early(call.tool, required)
        if declared.max_calls is not None:
            made = sum(self.watches(other.tool, history.tool(other.tool)) for other in earlier)
            if made >= declared.max_calls:
                yield Words(
                    f"{call.tool} goes over the {declared.max_calls} call(s) that the policy allows",
                    f"{call.tool} 超过了策略允许的 {declared.max_calls} 次调用",
                )


def _values_at(value: Any, path: list[str]) -> Iterator[Any]:
    """A list on the way stands for each of its items."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _values_at(item, path)
    elif not path:
        yield value
    else:
        inner = value.get(path[0]) if isinstance(value, dict) else getattr(value, path[0], None)
        yield from _values_at(inner, path[1:])


def _shortfall(value: Any, wanted: Requirement) -> Words | None:
    if value is None:
        return None if wanted.optional else Words("is missing", "缺失")
    text = str(value) if isinstance(value, str) else as_text(value)
    if wanted.min is not None or wanted.max is not None:
        try:
            number = float(text.strip('"'))  # a Decimal is quoted
        except ValueError:
            number = math.nan
        if math.isnan(number):
            return Words("is not a number", "不是数字")
        if wanted.min is not None and number < wanted.min:
            return Words(
                f"is {number:g}, under the minimum of {wanted.min:g}", f"为 {number:g}，低于下限 {wanted.min:g}"
            )
        if wanted.max is not None and number > wanted.max:
            return Words(
                f"is {number:g}, over the maximum of {wanted.max:g}", f"为 {number:g}，超过上限 {wanted.max:g}"
            )
    if wanted.one_of is not None and not _is_one_of(value, text, wanted.one_of):
        return Words(f"is not one of {', '.join(wanted.one_of)}", f"不是 {'、'.join(wanted.one_of)} 之一")
    if wanted.matches and not re.fullmatch(wanted.matches, text, re.IGNORECASE | re.DOTALL):
        return Words(f"does not match {wanted.matches}", f"不匹配 {wanted.matches}")
    if wanted.never_matches and re.search(wanted.never_matches, text, re.IGNORECASE):
        return Words(f"matches {wanted.never_matches}", f"匹配了 {wanted.never_matches}")
    return None


def _is_one_of(value: Any, text: str, choices: list[str]) -> bool:
    """5.0 is 5, but the text "05" is not."""
    return text in choices or (type(value) in (int, float) and any(as_data(f"[{it}]") == [value] for it in choices))


class OnAnswers(PolicyRule):
    def applies(self, history: History) -> bool:
        return bool(history.answers)

    def at_end(self, history: History) -> None:
        banned, wanted = self.declared.answer_never_matches, self.declared.answer_matches
        for answer in history.answers if banned else ():
            if found := re.search(str(banned), answer.text, re.IGNORECASE):
                self.report(history, Words(f"the answer says '{found[0]}'", f"回答中含有“{found[0]}”"), answer.step)
        if wanted and not any(re.search(wanted, answer.text, re.IGNORECASE) for answer in history.answers):
            self.report(
                history, Words(f"no answer matches {wanted}", f"没有回答匹配 {wanted}"), history.answers[-1].step
            )


class FromFunction(PolicyRule):
    """A user's function that returns an objection or None. One that takes `call` sees each call before it runs."""

    def __init__(self, name: str, declared: DeclaredRule, policy: Policy) -> None:
        self._function = resolve(declared.python)
        self._per_call = "call" in signature_of(self._function).parameters
        self.summary = (inspect.getdoc(self._function) or "").partition("\n")[0]
        super().__init__(name, declared, policy)
        if declared.layer == "blocking" and not self._per_call:
            raise TypeError("a blocking rule takes (history, call)")
        signature_of(self._function).bind(*[None] * (1 + self._per_call), **declared.settings)

    def applies(self, history: History) -> bool:
        return history.calls_are_known or not self._per_call

    def watches(self, name: str, tool: Tool) -> bool:
        return self._per_call

    def before(self, history: History, call: Call) -> str | None:
        return self.report(history, self._objection(history, call), call.step)

    def at_end(self, history: History) -> None:
        if not self._per_call:
            self.report(history, self._objection(history), *(answer.step for answer in history.answers[-1:]))

    def _objection(self, *given: Any) -> str | None:
        objection = self._function(*given, **self.declared.settings)
        if inspect.iscoroutine(objection):
            objection.close()
        if objection is not None and not isinstance(objection, str):
            # True could mean "allowed" or "broken", and a guess would get half of all rules backwards.
            raise TypeError(f"it must return the objection as text, or None, not {type(objection).__name__}")
        return objection


class FromClass(PolicyRule):
    """A user's subclass of Rule, held to its layer."""

    def __init__(self, name: str, declared: DeclaredRule, policy: Policy) -> None:
        self._rule: Rule = resolve(declared.python)(**declared.settings)
        self._rule.name = name
        self.title, self.summary, self.fix = self._rule.title, self._rule.summary, self._rule.fix
        super().__init__(name, declared, policy)
        self.needed, self.applies, self.watches = self._rule.needed, self._rule.applies, self._rule.watches  # type: ignore[method-assign]

    def before(self, history: History, call: Call) -> str | None:
        objection = self._rule.before(history, call)
        self._keep_to_layer(history)
        return self.report(history, objection, call.step)

    def after(self, history: History, call: Call) -> None:
        self._rule.after(history, call)
        self._keep_to_layer(history)

    def on_log(self, history: History, line: Message) -> None:
        self._rule.on_log(history, line)
        self._keep_to_layer(history)

    def at_end(self, history: History) -> None:
        self._rule.at_end(history)
        self._keep_to_layer(history)

    async def deliberate(self, history: History) -> None:
        await self._rule.deliberate(history)
        self._keep_to_layer(history)

    def _keep_to_layer(self, history: History) -> None:
        if self.declared.layer == "semantic" and (finding := history.findings.pop(self.name, None)):
            history.doubts.setdefault(self.name, finding)
