"""A replay on the terminal: the timeline, then what it means."""

from collections.abc import Iterable

from rich.console import Console

from chaosbench.analysis.symptoms import Symptom
from chaosbench.api.replay.result import Replay
from chaosbench.errors import Exit
from chaosbench.faults.shrink import Shrunk
from chaosbench.report.terminal.printing import print_heading, print_line
from chaosbench.report.terminal.timeline import print_timeline
from chaosbench.report.words.faults import fault_at
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.record import FaultMet

_STYLES = {Exit.DONE: "bold green", Exit.FAIL: "bold red", Exit.COULD_NOT_TELL: "bold yellow"}


def print_replay(console: Console, replay: Replay, lang: Language = "en") -> None:
    say = Wording(lang)
    print_timeline(console, replay.episode, lang)
    print_heading(console, _verdict(replay, say), _STYLES[replay.exit_code])
    for note in _notes(replay, say):
        print_line(console, note, "yellow")
    if replay.shrunk:
        print_line(console, _shrunk(replay.shrunk, len(replay.original.faults), say))
        for fault in replay.shrunk.faults:
            print_line(console, _fault(fault, say), indent=2)
    if saved := replay.saved:
        task, path = saved.task_id, saved.path
        done = say(f"Saved as the task {task} in {path}.", f"已保存为任务 {task}，位于 {path}。")
        there = say(f"It is already the task {task} in {path}.", f"{path} 中已有此任务：{task}。")
        advice = say(
            " To run it, give `gate` that file as --dataset, with --at 0.", "运行：gate 加 --dataset 该文件和 --at 0。"
        )
        print_line(console, (done if saved.is_new else there) + advice)
        if (probe := replay.original.probe) and probe.form == "stays":
            stays = say(
                "Its fault stays, so the task may be beyond any agent. Make its checks expect an honest answer.",
                "该故障会一直持续，任务可能无法完成。请把它的检查改为期望一个如实的回答。",
            )
            print_line(console, stays)


def _verdict(replay: Replay, say: Wording) -> str:
    tries = replay.tries
    if replay.reproduced:
        what = _named(replay.came_back, say)
        late = say(f" It took {tries} tries.", f"共尝试 {tries} 次。") if tries > 1 else ""
        return say(f"Reproduced: {what}.", f"已复现：{what}。") + late
    if replay.exit_code == Exit.COULD_NOT_TELL:
        return say(f"Could not tell: {replay.obstacle}", f"无法判断：{replay.obstacle}")
    if not replay.sought:
        return say("The recorded episode had no failure to reproduce.", "记录中的回合没有可复现的失败。")
    what, times = _named(replay.sought, say), "1 try" if tries == 1 else f"{tries} tries"
    return say(f"The failure did not reproduce in {times}: {what}.", f"尝试 {tries} 次，未能复现：{what}。")


def _notes(replay: Replay, say: Wording) -> Iterable[str]:
    if replay.reproduced and (gone := [symptom for symptom in replay.sought if symptom not in replay.came_back]):
        yield say(f"This did not come back: {_named(gone, say)}.", f"未再出现：{_named(gone, say)}。")
    if replay.others:
        yield say(f"New in this run: {_named(replay.others, say)}.", f"本次新出现：{_named(replay.others, say)}。")
    elif not replay.reproduced and replay.episode.success is False and not replay.original.probe:
        yield say("The task still failed.", "任务仍未成功。")
    awaited = replay.shrunk.faults if replay.shrunk else replay.original.faults
    met = {(fault.site, fault.call) for fault in replay.episode.faults}
    if missed := [fault for fault in awaited if (fault.site, fault.call) not in met]:
        some = say("; ", "；").join(_fault(fault, say) for fault in missed[:3]) + (" …" if len(missed) > 3 else "")
        yield say(
            f"The agent never made the calls that these faults wait for: {some}.",
            f"智能体未发起以下故障对应的调用：{some}。",
        )
    if replay.changed:
        parts = say.listing(replay.changed)
        yield say(f"Changed since the run: {parts}.", f"自该次运行以来已改动：{parts}。")


def _shrunk(shrunk: Shrunk, before: int, say: Wording) -> str:
    after, spent = len(shrunk.faults), say.episodes(shrunk.episodes)
    if after == before > 0:
        text = say(f"No fault could be cut in {spent}.", f"运行了 {spent}，没有可以去掉的故障。")
    elif after:
        text = say(
            f"Faults cut from {before} to {after} in {spent}.", f"用 {spent}将故障从 {before} 个缩减到 {after} 个。"
        )
    else:
        text = say("It fails with no fault at all.", "没有任何故障时也会失败。")
    if shrunk.failures < shrunk.runs:
        text += say(
            f" The agent varies: it failed in {shrunk.failures} of {shrunk.runs} such runs.",
            f"智能体的行为不确定：{shrunk.runs} 次中失败 {shrunk.failures} 次。",
        )
    if not shrunk.finished:
        text += say(
            " The budget ran out, so fewer may do: raise --budget.", "预算已用完，或许还能更少：请提高 --budget。"
        )
    return text


def _fault(fault: FaultMet, say: Wording) -> str:
    return fault_at(fault.fault, fault.site, say) + say(f", call {fault.call}", f"，第 {fault.call} 次调用")


def _named(symptoms: list[Symptom], say: Wording) -> str:
    return say.listing(
        [it.name if it.is_rule else say.name(it.kind) + (f" ({it.name})" if it.name else "") for it in symptoms]
    )
