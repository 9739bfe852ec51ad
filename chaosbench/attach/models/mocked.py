"""The reply of a model that the scenario mocks, in the form of whichever API asked."""

from chaosbench.attach.http.transit import Reply
from chaosbench.attach.models.api import Said, tool_call, without
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import EpisodeOver
from chaosbench.scenario.code import resolve
from chaosbench.scenario.models import MockedReply, Model
from chaosbench.scenario.signatures import parameters_of
from chaosbench.trace.text import as_text
from chaosbench.trace.usage import guessed_tokens


def mocked_reply(episode: LiveEpisode, model: Model, request: ModelRequest, step: int) -> Reply:
    """Its token counts are guessed from its size, since clients expect some."""
    if model.returns:  # turns count over all models, so that a fallback goes on where the first model stopped
        turn = sum(call.ok and not call.changed for call in episode.model_calls)
        reply = model.returns[min(turn, len(model.returns) - 1)]
    elif (reply := episode.guarded(f"the mock of the model {request.model}", _ask, episode, model, request)) is None:
        raise EpisodeOver
    calls = [tool_call(f"call_{step}_{n}", call.name, call.arguments) for n, call in enumerate(reply.tool_calls)]
    api, said = request.api, Said(text=reply.text, tool_calls=calls, stop="end")
    blank = api.blank(f"mock_{step}", request.model, guessed_tokens(request.http.body), guessed_tokens(said))
    body = api.write(blank, said)
    if not api.is_streamed(request.http, request.fields):
        return Reply(200, [("content-type", "application/json")], as_text(body).encode())
    body = without(body, "usage") if api.asking_for_usage(request.fields) else body
    return Reply(200, [("content-type", api.stream_type)], b"".join(api.frames(api.events(body))))


def _ask(episode: LiveEpisode, model: Model, request: ModelRequest) -> MockedReply:
    mock, offered = resolve(model.mock), {"request": request.fields, "world": episode.world}
    with in_mock.set(True):
        return MockedReply.model_validate(
            mock(**{name: offered[name] for name in offered if name in parameters_of(mock)})
        )
