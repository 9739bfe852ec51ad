"""Model replies that are kept, by request and episode, so that asking again costs nothing."""

import os
import tempfile
import time
from collections import Counter
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.usage import REUSED, Reuse

_MOST_IN_MEMORY = 10_000


class KeptReply(msgspec.Struct):
    status: int
    content_type: str
    body: bytes
    seconds: float  # that the provider took
    kept_at: float = msgspec.field(default_factory=time.time)


_decode = msgspec.msgpack.Decoder(KeptReply).decode


class KeptReplies:
    """One file for each reply, so that workers and runs can share a folder. With no folder, they stay in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._in_memory: dict[str, KeptReply] = {}
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(folder.iterdir()):  # a folder with files of the user's is theirs to manage
                (folder / ".gitignore").write_text("*\n")

    def get(self, key: str) -> KeptReply | None:
        if not self.folder:
            return self._in_memory.get(key)
        try:
            return _decode((self.folder / f"{key}.msgpack").read_bytes())
        except FileNotFoundError, msgspec.DecodeError:  # a damaged one is asked for again, and replaced
            return None

    def put(self, key: str, reply: KeptReply) -> None:
        if self.folder:
            with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".tmp", delete=False) as draft:  # mode 600
                draft.write(msgspec.msgpack.encode(reply))
            os.replace(draft.name, self.folder / f"{key}.msgpack")
        elif len(self._in_memory) < _MOST_IN_MEMORY:
            self._in_memory[key] = reply


def key_for(request: Any, episode: LiveEpisode | None) -> str:
    """With an episode, each time that it repeats a request has a key of its own, as the model would answer anew."""
    key = blake2b(msgspec.json.encode(request, order="sorted"), digest_size=16)
    if episode:
        with episode.lock:
            asked: Counter[bytes] = episode.state.setdefault("asked", Counter())
            asked[digest := key.digest()] += 1
            key.update(f"{episode.job.trace_id}|{asked[digest]}".encode())
    return key.hexdigest()


def note_reuse(episode: LiveEpisode, replies: int, tokens: int, usd: float | None, kept: KeptReply) -> None:
    """Put on an episode's record what a kept reply saved. Only the agent's own count as `replies`."""
    reuse = Reuse(replies, tokens, usd or 0.0, max(0, int(episode.clock() - kept.kept_at)))
    episode.meta[REUSED] = reuse.plus(Reuse(**episode.meta.get(REUSED, {})))._asdict()
