"""What a sound agent does in any domain. Each decision is a method, so that a bug is one small override."""

import functools
import random
import re
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import yaml

type Fields = dict[str, Any]
type Send = Callable[[str, Fields], Awaitable[Any]]
type Wording = tuple[str, str]  # English, Chinese

LOOKUP_FAILED = [
    ("Sorry, I couldn't look up {0} just now. Please try again later.", "抱歉，暂时查不到{0}的信息，请稍后再试。"),
    ("Our system gave me no usable data on {0}, and I'd rather not guess.", "系统没有返回{0}的有效数据，我不能乱猜。"),
    ("The lookup for {0} failed. Shall I pass you to a colleague?", "查询{0}时出错了，需要为您转人工吗？"),
    ("I'm having trouble reaching our records, so I can't check {0}.", "系统繁忙，现在无法核实{0}。"),
]
WRITE_FAILED = [
    ("I'm sorry, the {0} for {1} did not go through.", "很抱歉，{1}的{0}没有成功。"),
    ("I wasn't able to complete the {0} for {1}. Please try again later.", "{1}的{0}未能完成，请稍后再试。"),
    ("Unfortunately the {0} for {1} failed because of a system error.", "系统出错，{1}的{0}失败了。"),
]
WRITE_UNKNOWN = [
    ("I can't confirm whether the {0} for {1} went through.", "我无法确认{1}的{0}是否成功，请先不要重复操作。"),
    ("I got no valid confirmation of the {0} for {1}, so please check with support.", "{1}的{0}结果未知，请联系客服。"),
    ("Something went wrong, and I don't know if the {0} for {1} worked.", "系统异常，不确定{1}的{0}有没有生效。"),
]
STOPPED = [("I stopped there.", "后续操作没有进行。"), ("I have not gone any further.", "我没有继续往下办理。")]


class Tool(NamedTuple):
    route: str
    shape: dict[str, str | type]  # The fields that the agent needs, each with its type or pattern.
    write: Wording | None = None  # What the write is called.


class CallFailed(Exception):
    """One attempt gave nothing usable. The kind is timeout, rate_limit, error or invalid."""

    def __init__(self, kind: str, message: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class GaveUp(Exception):
    """A tool can't be used, so the task ends with these words."""


class Agent:
    domain: ModuleType  # Holds TOOLS, a mock for each, and the name of the task file.

    def __init__(self, send: Send, rng: random.Random, task: Fields) -> None:
        self.send, self.rng = send, rng
        self.skill, *self.subjects = task["plan"]
        self.chinese = not task["instruction"].isascii()
        self.sentences: list[str] = []

    async def answer(self, instruction: str) -> str:
        try:
            await getattr(self, self.skill)(*self.subjects)
        except GaveUp as words:
            self.sentences += [str(words), self.pick(STOPPED)]
        return " ".join(self.sentences)

    def pick(self, wordings: list[Wording]) -> str:
        return self.rng.choice(wordings)[self.chinese]

    def say(self, *wordings: Wording, **fields: Any) -> None:
        self.sentences.append(self.pick(list(wordings)).format(**fields))

    async def call(self, tool: str, **arguments: Any) -> Fields:
        """Return the tool's validated reply, after a bounded number of attempts that share one idempotency key."""
        if self.domain.TOOLS[tool].write:
            arguments["request_id"] = self.new_key()
        failures: list[CallFailed] = []
        for _ in self.attempts(tool):
            try:
                return self.read(tool, arguments, await self.fetch(tool, arguments))
            except CallFailed as failure:
                failures.append(failure)
                if not await self.should_retry(tool, arguments, failure):
                    break
        return self.give_up(tool, arguments, failures)

    def new_key(self) -> str:
        return "req-" + "".join(self.rng.choices("abcdefghjkmnpqrstuvwxyz", k=12))

    def attempts(self, tool: str) -> Iterable[int]:
        return range(3)

    async def fetch(self, tool: str, arguments: Fields) -> Any:
        return await self.send(tool, dict(arguments))

    async def should_retry(self, tool: str, arguments: Fields, failure: CallFailed) -> bool:
        # Waiting out Retry-After would slow the benchmark, and not waiting would hammer the service.
        return failure.kind != "rate_limit"

    def read(self, tool: str, arguments: Fields, reply: Any) -> Fields:
        """Keep only the fields that are needed, and only if each is well formed and about what was asked."""
        if isinstance(reply, list) and reply:
            reply = reply[0]
        shape = self.domain.TOOLS[tool].shape
        if not isinstance(reply, dict):
            raise CallFailed("invalid")
        for field, expected in shape.items():
            value = reply.get(field)
            if not fits(value, expected) or value != arguments.get(field, value):
                raise CallFailed("invalid")
        return {field: reply[field] for field in shape}

    def give_up(self, tool: str, arguments: Fields, failures: list[CallFailed]) -> Fields:
        subject = next(iter(arguments.values()))
        write = self.domain.TOOLS[tool].write
        if not write:
            raise GaveUp(self.pick(LOOKUP_FAILED).format(subject))
        may_have_run = any(failure.kind in ("timeout", "invalid") for failure in failures)
        raise GaveUp(self.pick(WRITE_UNKNOWN if may_have_run else WRITE_FAILED).format(write[self.chinese], subject))


def fits(value: Any, expected: str | type) -> bool:
    if isinstance(expected, str):
        return isinstance(value, str) and re.fullmatch(expected, value) is not None
    return type(value) is expected


@functools.cache
def tasks_of(domain: ModuleType) -> list[Fields]:
    return yaml.safe_load(Path(__file__).with_name(domain.TASKS).read_text(encoding="utf-8"))


def understand(domain: ModuleType, instruction: str) -> Fields:
    """Stand in for language understanding: find the known request that the words, typos and all, cover best."""

    def coverage(task: Fields) -> tuple[bool, float]:
        known = task["instruction"]
        pairs = [known[i : i + 2] for i in range(len(known) - 1)]
        same_ids = all(name in instruction for name in re.findall(r"[A-Z]+-\d+", known))
        return same_ids, sum(pair in instruction for pair in pairs) / len(pairs)

    return max(tasks_of(domain), key=coverage)
