"""The one writer of a run folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from chaosbench.errors import BadInput
from chaosbench.trace.files import drop_torn_line, replacing, write_json
from chaosbench.trace.fingerprint import changed_parts
from chaosbench.trace.folder import DERIVED_FILES, Run, RunInfo
from chaosbench.trace.record import Episode, EpisodeHead

encode_episodes = msgspec.json.Encoder().encode_lines


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Holds a run folder's lock, and makes the folder if it is absent."""
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / ".lock", blocking=False, thread_local=False))
        except Timeout:
            raise BadInput(f"{path}: another command is writing here. Wait for it, or use another --out.") from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise BadInput(f"{path}: {error.strerror}. Name a folder that you can write.") from None
        yield


class RunWriter:
    """Creates the folder, or with `resume` reopens it, and holds its lock until closed."""

    def __init__(self, path: Path, info: RunInfo, resume: bool = False) -> None:
        self.path = path
        self.info = info
        with ExitStack() as stack:
            stack.enter_context(writing_to(path))
            self.resumed = (path / "run.json").exists()
            if self.resumed and resume:
                self.info = _same_run(Run(path), info)
            elif self.resumed or (path / "episodes.jsonl").exists():
                raise BadInput(f"{path}: already holds a run. Add --resume to finish it, or use another --out.")
            elif taken := [name for name in DERIVED_FILES if (path / name).exists()]:
                raise BadInput(f"{path}: a run would overwrite the {taken[0]} that is there. Use another --out.")
            self.save_info()
            self._episodes = stack.enter_context((path / "episodes.jsonl").open("ab", buffering=0))
            drop_torn_line(path / "episodes.jsonl")
            self._stack = stack.pop_all()

    def append(self, lines: bytes) -> None:
        unwritten = memoryview(lines)
        while unwritten:
            unwritten = unwritten[self._episodes.write(unwritten) :]

    def add(self, episodes: Iterable[Episode]) -> None:
        self.append(encode_episodes(episodes))

    def move_out(self, is_moved: Callable[[EpisodeHead], bool], other: Path) -> int:
        """Move some episodes to the end of another file, and give their number."""
        run = Run(self.path)
        moved = bytes(map(is_moved, run.heads(probes=True)))
        if any(moved):
            with run.episodes_path.open("rb") as lines, replacing(run.episodes_path) as kept, replacing(other) as aside:
                aside.write(other.read_bytes() if other.exists() else b"")
                for line, goes in zip(lines, moved, strict=True):
                    (aside if goes else kept).write(line)
            self._episodes = self._stack.enter_context(run.episodes_path.open("ab", buffering=0))
        return sum(moved)

    def save_info(self) -> None:
        write_json(self.path / "run.json", self.info)

    def discard_if_empty(self) -> None:
        """A run that was refused before its first episode leaves its folder free for the next try."""
        episodes = self.path / "episodes.jsonl"
        if not episodes.stat().st_size:
            for path in (episodes, self.path / "run.json", self.path / ".lock"):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def _same_run(run: Run, wanted: RunInfo) -> RunInfo:
    old, new = ({"command": info.kind, "seed": info.seed, **info.fingerprint} for info in (run.info, wanted))
    if changed := changed_parts(old, new):
        raise BadInput(
            f"{run.path}: can't resume, because this changed since the run began: {', '.join(changed)}. "
            "Undo the change, or start a new run with another --out."
        )
    return run.info
