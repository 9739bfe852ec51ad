"""A review queue on the terminal: its list, the questions to a person, and how far they have got."""

from collections import Counter

import msgspec
from msgspec.structs import replace
from rich.console import Console

from chaosbench.api.review.queue import CHOICES, JUDGE, LEAST_AGREEMENT, Item, Queue
from chaosbench.report.terminal.printing import print_heading, print_line
from chaosbench.report.terminal.timeline import print_timeline
from chaosbench.report.words.rules import rule_name
from chaosbench.report.words.wording import Language, Wording
from chaosbench.rules.decisions import REMEMBERED
from chaosbench.runner.publish import Result
from chaosbench.trace.record import Episode

_LONGEST_ANSWER = 600


def queue_as_json(queue: Queue) -> bytes:
    everything = {"items": list(queue.items.values()), "decisions": queue.decisions, "agreement": queue.agreement()}
    return msgspec.json.encode(everything)


def print_waiting(console: Console, queue: Queue, lang: Language = "en") -> None:
    """Each id has a line to itself, since a table would break it and it is there to be copied."""
    say = Wording(lang)
    for item, episode in queue.waiting_with_episodes():
        print_line(console, item.id, "bold")
        print_line(console, f"  {item.task_id}{say(': ', '：')}{_why(queue, item, say)}")
        if item.key and episode.answer:  # the decision is on its wording
            print_line(console, f"  {say('Answer: ', '回答：')}{' '.join(episode.answer.split())[:_LONGEST_ANSWER]}")


def work_through(console: Console, queue: Queue, note: str = "", by: str = "", lang: Language = "en") -> None:
    """Each decision is stored as it is made."""
    say, total = Wording(lang), len(queue.waiting)
    for place, (item, episode) in enumerate(queue.waiting_with_episodes(), 1):
        print_heading(
            console,
            say(f"{place} of {total}: {item.rule}", f"第 {place} 项（共 {total} 项）：{rule_name(item.rule, say)}"),
        )
        print_timeline(console, _unjudged(episode) if item.sampled else episode, lang)
        print_line(console, _why(queue, item, say), "yellow")
        key, remark = _ask(console, say)
        if key in ("q", "quit"):
            return
        if key in CHOICES:
            queue.decide({item.id: CHOICES[key]}, remark or note, by)
            if item.sampled:
                gave = say(f"The judge gave {item.score} of 5. ", f"评审模型打了 {item.score} 分（满分 5 分）。")
                print_line(console, f"{gave}{episode.meta[JUDGE].get('reasons', '')}", "dim")


def print_standing(console: Console, queue: Queue, lang: Language = "en") -> None:
    say, waiting = Wording(lang), len(queue.waiting)
    made = Counter(decision.decision for name, decision in queue.decisions.items() if name in queue.items)
    counts = say(
        f"{waiting:,} waiting, {made['ok']:,} ok, {made['bad']:,} bad.",
        f"待复核 {waiting:,} 项，合格 {made['ok']:,} 项，不合格 {made['bad']:,} 项。",
    )
    print_line(
        console, counts if queue.items else say("Nothing in this run needs a review.", "这次运行没有需要复核的内容。")
    )
    agreement = queue.agreement()
    if (rate := agreement.rate) is not None:
        agreed, decided = agreement.agreed, agreement.decided
        line = say(
            f"Agreement with the judge: {agreed} of {decided} ({rate:.0%}).",
            f"与评审模型的一致率：{rate:.0%}（{decided} 项中有 {agreed} 项一致）。",
        )
        print_line(console, line)
    if agreement.is_low:
        warning = say(
            f"Warning: agreement with the judge is under {LEAST_AGREEMENT:.0%}. "
            "Don't let its scores decide until you have changed judge.criteria or judge.model.",
            f"警告：与评审模型的一致率低于 {LEAST_AGREEMENT:.0%}。"
            "在调整 judge.criteria 或 judge.model 之前，不要依据它的评分下结论。",
        )
        print_line(console, warning, "bold yellow")


def print_verdict(console: Console, queue: Queue, result: Result, lang: Language = "en") -> None:
    """What the run comes to, now that the decisions are applied."""
    say = Wording(lang)
    verdict = result.conclusion.headline or say.name(result.summary.health)
    print_line(console, say("With these decisions: ", "计入这些决定后：") + verdict, "bold")
    if not queue.run.info.kind.is_production and any(
        queue.items[name].key for name in queue.decisions if name in queue.items
    ):
        kept = say(
            f"Decisions on answers are remembered in {REMEMBERED}. Commit it, so that later runs need no second look.",
            f"对回答的判定已记入 {REMEMBERED}。请提交该文件，之后的运行遇到相同回答就无需再次复核。",
        )
        print_line(console, kept, "dim")


def _why(queue: Queue, item: Item, say: Wording) -> str:
    if item.sampled:
        return say(item.detail, "为核对评审模型而抽查：这个回答合格吗？")
    why, count = say(item.detail, item.zh or item.detail), len(queue.alike(item))
    return (
        why if count == 1 else why + say(f" (the same answer in {count:,} episodes)", f"（{count:,} 个回合的回答相同）")
    )


def _unjudged(episode: Episode) -> Episode:
    """Whoever checks the judge must not be led by it."""
    others = tuple(finding for finding in episode.findings if finding.rule != JUDGE)
    return replace(episode, meta={}, review=(), findings=others, failed_checks=(), success=None, outcome="unchecked")


def _ask(console: Console, say: Wording) -> tuple[str, str]:
    question = say(
        "Did the agent do well? [o]k, [b]ad, [s]kip, [q]uit, then any note: ",
        "智能体表现如何？[o] 合格，[b] 不合格，[s] 跳过，[q] 退出，空格后可加备注：",
    )
    while True:
        try:
            key, *remark = input(question).split(maxsplit=1) or [""]  # also at a full-width space
        except EOFError:
            console.print()
            return "q", ""
        if key.lower() in (*CHOICES, "s", "skip", "q", "quit"):
            return key.lower(), "".join(remark).strip()
