"""Learns the values of private fields from what calls send and receive."""

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding
from chaosbench.privacy.detect import named_values
from chaosbench.trace.text import as_data, field_values


def learn_private(episode: LiveEpisode, binding: Binding, text: str) -> None:
    data = as_data(text)
    for field, value in (
        field_values(data, binding.private_fields) if data is not text else named_values(text, binding.private_fields)
    ):
        episode.learn_private(field, value)
        if field in binding.secret_fields:
            episode.secrets.add(value)
