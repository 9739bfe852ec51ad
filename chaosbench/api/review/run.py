"""Opens a run's review queue, and stores decisions that were made beforehand."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from chaosbench.api.report import rebuild
from chaosbench.api.review.queue import CHOICES, Queue
from chaosbench.errors import BadInput
from chaosbench.report.words.wording import Language
from chaosbench.rules.decisions import Choice
from chaosbench.runner.publish import Result
from chaosbench.trace.folder import Run


def review(run: str | Path, decide: Sequence[str] = (), note: str = "", by: str = "") -> Queue:
    """Each of `decide` is ID=ok or ID=bad."""
    queue = Queue(Run(run))
    if decide:
        queue.decide(dict(map(_decision, decide)), note, by)
    return queue


def reassess(queue: Queue, lang: Language = "en") -> Result:
    """Rewrite the run's verdict, summary and page with the decisions applied."""
    with FileLock(queue.run.path / ".review.lock"):
        return rebuild(queue.run.path, lang=lang)


def _decision(written: str) -> tuple[str, Choice]:
    named, _, choice = written.rpartition("=")
    if not named or choice.strip().lower() not in CHOICES:
        raise BadInput(f"--decide {written}: write it as ID=ok or ID=bad.")
    return named.strip(), CHOICES[choice.strip().lower()]
