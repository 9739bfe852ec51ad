"""Learns the values of private fields from what calls send and receive, and keeps them out of the record."""

from collections.abc import Collection, Container, Iterable

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding
from chaosbench.privacy.detect import named_values
from chaosbench.privacy.mistyped import mistyped
from chaosbench.privacy.sources import is_coincidence
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text, field_values


def learn_private(episode: LiveEpisode, binding: Binding, text: str) -> None:
    for field, value in _values_in(text, binding.private_fields):
        _learn(episode, binding, field, value)


def learn_damaged(episode: LiveEpisode, binding: Binding, call: Call) -> None:
    """A private value stays private when a fault has garbled, nudged or cut it."""
    real = list(_values_in(call.result_text, binding.private_fields))
    damaged = dict.fromkeys(_values_in(call.seen_text, binding.private_fields))
    lost = [pair for pair in real if pair not in damaged]
    for field, value in damaged:
        # A fault may also add its own words to a value, or put a stock value such as N/A in its place.
        if value not in episode.private and any(field == name and _is_damaged(old, value) for name, old in lost):
            _learn(episode, binding, field, value)


def _is_damaged(real: str, seen: str) -> bool:
    return real not in seen and len(seen) > 2 and (seen[0] == real[:1] or not seen.isascii())


def _values_in(text: str, fields: Collection[str]) -> Iterable[tuple[str, str]]:
    data = as_data(text)
    return named_values(text, fields) if data is text else field_values(data, fields)


def _learn(episode: LiveEpisode, binding: Binding, field: str, value: str) -> None:
    episode.learn_private(field, value)
    if field in binding.secret_fields:
        episode.secrets.add(value)


def digests_of(episode: LiveEpisode, texts: list[str], messages: Container[int] = ()) -> list[str]:
    """The texts of an episode, masked and cut for its record. Those at the places in `messages` are kept longer."""
    redactor, known = episode.harness.redactor, episode.private
    if episode.troubled and episode.world is not None:
        known = _never_fetched(episode) | known
    for turn in episode.user_turns:
        if turn.original is not None:
            known = dict(mistyped(turn.original, turn.text, redactor.spans(turn.original, known))) | known
    digests = redactor.digests(texts, known, episode.credentials, _Coincidences(episode, known).__getitem__, messages)
    return episode.private_values.masked(digests, episode.private, redactor.token) if episode.private else digests


class _Coincidences(dict[str, bool]):
    """Whether each short private value also came from somewhere public, worked out when first asked."""

    def __init__(self, episode: LiveEpisode, known: dict[str, str]) -> None:
        self._episode, self._known = episode, known

    def __missing__(self, value: str) -> bool:
        episode = self._episode
        fields = {field.rpartition(".")[2] for field in episode.harness.scenario.private_fields}
        field = self._known.get(value, "code")
        self[value] = is_coincidence(value, field, fields, episode.calls, episode.user_turns)
        return self[value]


def _never_fetched(episode: LiveEpisode) -> dict[str, str]:
    """The world's private values, if a fault kept a tool from showing them. The user may have said them even so."""
    bindings = (episode.harness.binding(call.tool) for call in episode.calls if not call.ran)
    fields = {field for binding in bindings for field in binding.private_fields}
    return {value: field for field, value in _values_in(as_text(episode.world), fields)} if fields else {}
