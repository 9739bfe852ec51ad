"""What a recording of the real tools did, in sentences."""

from rich.console import Console

from chaosbench.api.record.result import RecordResult
from chaosbench.report.terminal.printing import print_line
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.record import EpisodeHead


def recorded_lines(result: RecordResult, say: Wording) -> list[str]:
    lines = [
        say(f"{name}: {calls:,} recorded", f"{name}：已录制 {calls:,} 次调用")
        if calls
        else say(f"{name}: never called", f"{name}：未被调用")
        for name, calls in result.calls.items()
    ]
    lines += [say(f"Wrote {path}", f"已写入 {path}") for path in result.files]
    if result.files:
        lines.append(
            say(
                f"Values replaced by stand-ins: {result.stand_ins:,}. Read the recording before you share it.",
                f"已将 {result.stand_ins:,} 个值换成虚构数据。分享前请先检查录制内容。",
            )
        )
    return lines


def not_recorded(episode: EpisodeHead, say: Wording) -> str:
    task, error = episode.task_id, episode.error
    return say(f"Task {task} was not recorded: {error}", f"任务 {task} 未能录制：{error}")


_MOST_PROBLEMS = 20


def print_recorded(console: Console, errors: Console, result: RecordResult, lang: Language = "en") -> None:
    for line in recorded_lines(result, Wording(lang)):
        print_line(console, line)
    for problem in result.problems[:_MOST_PROBLEMS]:
        print_line(errors, problem)
