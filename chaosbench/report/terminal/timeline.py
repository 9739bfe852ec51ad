"""One episode on the terminal."""

from rich.console import Console
from rich.text import Text

from chaosbench.report.terminal.printing import print_line
from chaosbench.report.words.moments import Moment, meta_text, moments, remarks
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.record import Episode


def print_timeline(console: Console, episode: Episode, lang: Language = "en") -> None:
    say = Wording(lang)
    where = say(
        f"task {episode.task_id}, trial {episode.trial}, ratio {episode.ratio:g}",
        f"任务 {episode.task_id}，第 {episode.trial} 次试验，噪声比例 {episode.ratio:g}",
    )
    if episode.probe:
        where = say(f"a probe of task {episode.task_id}", f"任务 {episode.task_id} 的探针")
    tone = "bold green" if episode.success and not episode.policy_flags else "bold red"
    flagged = say(", but was flagged", "，但被标记") if episode.success and episode.policy_flags else ""
    name = say.name(episode.outcome)
    if episode.outcome == "failed_silently" and episode.handling and episode.handling.admits == "unclear":
        name = say("failed, and it is unclear whether it said so", "失败，无法判断是否已告知")
    outcome = (name + flagged, tone)
    print_line(console, Text.assemble((one_line(episode.trace_id), "bold"), f"  {one_line(where)}: ", outcome))
    if episode.meta:
        print_line(console, one_line(meta_text(episode)), "dim")
    for moment in moments(episode, say):
        _print_moment(console, moment, say)
    for remark in remarks(episode, say):
        print_line(console, f"! {one_line(remark)}", "red", indent=2)


def _print_moment(console: Console, moment: Moment, say: Wording) -> None:
    is_spoken = moment.request is None and moment.gave is None
    head = Text.assemble((f"{moment.index:>3}  ", "dim"), (one_line(moment.actor), "bold"))
    if said := moment.saw if is_spoken else moment.request:
        head.append(f"  {one_line(said)}")
    if moment.fault:
        head.append(f"  [{say('fault', '故障')}: {one_line(moment.fault)}]", "yellow")
    if moment.notes:
        head.append(f"  ({say.listing(moment.notes)})", "dim")
    print_line(console, head)
    for label, text in ((moment.gave_label, moment.gave), (moment.saw_label, None if is_spoken else moment.saw)):
        if text is not None:
            print_line(console, Text.assemble((f"{label}: ", "dim"), one_line(text)), indent=7)
    for finding in moment.findings:
        print_line(console, f"! {one_line(finding)}", "red", indent=7)
