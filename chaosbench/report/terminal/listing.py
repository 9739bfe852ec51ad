"""Every bad episode of a run, one a line, for grep and cut."""

from rich.console import Console

from chaosbench.report.page.sample import bad_among
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.folder import Run
from chaosbench.trace.record import EpisodeHead


def print_failing(console: Console, run: Run, lang: Language = "en") -> None:
    """Written straight to the console's file: laying out a million lines would take minutes."""
    say = Wording(lang)
    write = console.file.write
    write(say("trace_id\tratio\ttask\toutcome\tflags\tfaults\n", "trace_id\t比例\t任务\t结果\t标记\t故障\n"))
    for batch in run.batches(EpisodeHead, probes=True):
        write("".join(map(_line, bad_among(batch))))


def _line(episode: EpisodeHead) -> str:
    flags = ",".join(episode.policy_flags)
    faults = ",".join(f"{met.site}:{met.fault}" for met in episode.faults)
    cells = (episode.trace_id, f"{episode.ratio:g}", episode.task_id, episode.outcome, flags or "-", faults or "-")
    return "\t".join(map(one_line, cells)) + "\n"
