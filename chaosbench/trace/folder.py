"""The run folder: its description and its episodes."""

import secrets
import time
from array import array
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
lazy import numpy as np

from chaosbench.errors import BadInput
from chaosbench.trace.record import Episode, EpisodeHead

FORMAT = 2  # 2 only adds fields, but a reader of 1 would count probes toward a level
RESULTS = Path("results")
EVAL_REPORT, JUNIT, MARKDOWN = "eval_report.json", "junit.xml", "summary.md"  # a gate's own
# What can be rebuilt from run.json and episodes.jsonl, in the order in which a reader would open it.
DERIVED_FILES = ("report.html", "crossings.png", "crossings.svg", "summary.json", EVAL_REPORT, JUNIT, MARKDOWN)


class RunKind(StrEnum):
    """The command that made a run."""

    SWEEP = "sweep"
    GATE = "gate"
    PROBE = "probe"
    LOAD = "load"
    IMPORT = "import"
    PROXY = "proxy"

    @property
    def is_production(self) -> bool:
        """Whether its episodes are real users' sessions, in which no fault was injected."""
        return self is RunKind.IMPORT

    @property
    def has_plan(self) -> bool:
        """Whether its episodes were counted out beforehand, so that each occurs once."""
        return self is not RunKind.PROXY

    @property
    def is_under_load(self) -> bool:
        """Whether its episodes arrive on a clock and share their services, so that each level stands alone."""
        return self is RunKind.LOAD

    @property
    def tests_ratios(self) -> bool:
        """Whether it runs tasks at chosen noise ratios, so that its crossings mean something."""
        return self in (RunKind.SWEEP, RunKind.GATE, RunKind.LOAD)


class StoredThreshold(Struct, frozen=True, omit_defaults=True):
    """A threshold that the user set, as run.json keeps it."""

    min: float | None = None
    max: float | None = None
    alert: bool = False


class Level(Struct, frozen=True, omit_defaults=True):
    ratio: float
    episodes: int  # planned
    rate: float | None = None
    concurrency: int | None = None


class RunInfo(Struct, kw_only=True):
    """run.json: with episodes.jsonl, all that is needed to rebuild the summary and the report."""

    format: int = FORMAT
    run_id: str
    kind: RunKind
    name: str
    created_at: str
    seed: int = 0
    levels: list[Level]
    scenario: dict[str, Any] = {}  # resolved and redacted
    thresholds: dict[str, StoredThreshold] = {}
    policy_version: str = "default"
    rules: dict[str, dict[str, Any]] = {}  # each rule's name, with what reports say about it
    shares: dict[str, dict[str, float]] = {}  # by site, each fault's share of the draws that come up
    source: dict[str, str] = {}  # where the scenario, and any --agent or --dataset, came from
    fingerprint: dict[str, str] = {}  # hashes of what must not change on resume
    inputs: dict[str, str | None] = {}  # hashes of the files that the agent read; None for one that it writes
    replies: str | None = None  # the folder in which its model replies were kept
    nothing_ran: bool = False  # it was last resumed with nothing left to do
    versions: dict[str, str] = {}
    settings: dict[str, Any] = {}  # the command's own options
    notes: dict[str, int] = {}  # problems outside any episode, with how often each was seen
    twin_trials: int | None = None  # how many of each task's clean trials its twin was made from

    @property
    def is_adaptive(self) -> bool:
        """Whether it is a sweep that chose its own levels, which are then uneven and in no order."""
        return self.kind is RunKind.SWEEP and "precision" in self.settings


def new_run_id(kind: RunKind) -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}-{secrets.token_hex(2)}"


class Run:
    """A run folder, opened for reading."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.episodes_path = self.path / "episodes.jsonl"
        self.info = self._read_info()

    def is_of(self, name: str, *kinds: RunKind) -> bool:
        return self.info.name == name and self.info.kind in kinds

    def episodes(self, *, probes: bool = False) -> Iterator[Episode]:
        """The episodes of its levels, and with `probes` those too."""
        for batch in self.batches(Episode, 64, probes=probes):
            yield from batch

    def heads(self, *, probes: bool = False) -> Iterator[EpisodeHead]:
        for batch in self.batches(EpisodeHead, probes=probes):
            yield from batch

    def probes(self) -> Iterator[Episode]:
        """The episodes that met one chosen fault, and belong to no level."""
        return (episode for episode in self.episodes(probes=True) if episode.probe)

    def batches[Record: EpisodeHead](
        self, kind: type[Record], size: int = 512, *, probes: bool = False
    ) -> Iterator[list[Record]]:
        """Stream the episodes. A last line with no end is a write that was cut off, and is passed over."""
        if not self.episodes_path.exists():
            return
        decode = msgspec.json.Decoder(kind).decode
        read = 0
        ids = array("q")  # hashed, to hold eight bytes an episode
        with self.episodes_path.open("rb", buffering=1 << 20) as file:
            while lines := list(islice(file, size)):
                batch: list[Record] = []
                try:
                    for line in lines:
                        if line.endswith(b"\n"):
                            batch.append(decode(line))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise BadInput(
                        f"{self.episodes_path}, line {read + len(batch) + 1}: damaged ({error}). "
                        "Restore the file, or delete that line and run the same command with --resume."
                    ) from None
                read += len(lines)
                ids.extend([hash(episode.trace_id) for episode in batch])
                if kept := batch if probes else [episode for episode in batch if not episode.probe]:
                    yield kept
        if self.info.kind.has_plan:
            self._refuse_repeats(ids)

    def episode(self, trace_id: str) -> Episode:
        """The episode with this id, or with the only id that starts so."""
        found: list[Episode] = []
        for episode in self.episodes(probes=True):
            if episode.trace_id == trace_id:
                return episode
            if episode.trace_id.startswith(trace_id) and len(found) < 2:
                found.append(episode)
        if len(found) != 1:
            problem = "more than one episode starts with" if found else "no episode has the id"
            raise BadInput(f"{self.path}: {problem} '{trace_id}'. Copy a trace_id from the report.")
        return found[0]

    def settings[Settings: Struct](self, kind: type[Settings]) -> Settings:
        """The command's own options."""
        try:
            return msgspec.convert(self.info.settings, kind)
        except msgspec.ValidationError as error:
            raise BadInput(f"{self.path / 'run.json'}: damaged settings ({error}). Restore it, or run again.") from None

    def _refuse_repeats(self, ids: array[int]) -> None:
        """Or a run that is half done, and written twice, would pass for whole."""

        ordered = np.sort(ids)
        if (ordered[1:] == ordered[:-1]).any():
            firsts = np.unique(ids, return_index=True)[1]
            line = np.setdiff1d(np.arange(len(ids)), firsts)[0] + 1
            raise BadInput(
                f"{self.episodes_path}, line {line}: damaged (it repeats an earlier episode). "
                "Restore the file, or delete the repeated lines and run the same command with --resume."
            )

    def _read_info(self) -> RunInfo:
        path = self.path / "run.json"
        try:
            data = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
            if isinstance(found := data.get("format"), int) and found > FORMAT:
                raise BadInput(f"{path}: format {found} is newer than the {FORMAT} read here. Upgrade chaosbench.")
            return msgspec.convert(data, RunInfo)
        except OSError:
            raise BadInput(
                f"{self.path}: not a run folder (it has no run.json). Name a folder that a run wrote."
            ) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadInput(f"{path}: damaged ({error}). Restore it, or run again into a new folder.") from None


def runs_under(folder: Path) -> Iterator[Run]:
    """The last written first. A damaged run is passed over, since it must not block commands about the others."""
    for file in sorted(folder.glob("*/run.json"), key=written_at, reverse=True):
        try:
            run = Run(file.parent)
        except BadInput:
            continue
        yield run


def written_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
