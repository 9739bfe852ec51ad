"""Tells a request to a model API from any other, by its path and its shape, whatever the host."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import Reply, Transit
from chaosbench.attach.models.api import Json, ModelApi
from chaosbench.attach.models.bedrock import Converse
from chaosbench.attach.models.chat import Chat
from chaosbench.attach.models.dashscope import DashScope
from chaosbench.attach.models.gemini import Gemini
from chaosbench.attach.models.messages import Messages
from chaosbench.attach.models.responses import Responses
from chaosbench.trace.usage import provider_at

RESPONSES = Responses()
APIS = (Chat(), RESPONSES, Messages(), Gemini(), Converse(), DashScope())

# What belongs to a model API but asks no model: counting tokens, and fetching a stored response.
_SIDE_PATH = re.compile(
    r"(/messages/count_tokens|/responses/input_tokens|(:|%3A)countTokens|/model/[^/]+/count-tokens"
    r"|/responses/resp_[\w-]+(/cancel|/input_items)?|/conversations/conv_\w+(/items(/[\w-]+)?)?|/conversations)$"
).search
_OPENAI_CLIENT = re.compile(r"OpenAI/|^Agents/|ai-sdk/openai").search


@dataclass(slots=True)
class ModelRequest:
    api: ModelApi
    http: Request
    fields: Json
    model: str | None = None
    is_side: bool = False  # it asks no model
    host: str = field(init=False)
    provider: str = field(init=False)  # the price table's id for who answers: by the address, or else by the API

    def __post_init__(self) -> None:
        self.host, listed = _server_at(self.http.url.partition("?")[0])
        self.provider = listed or self.api.provider

    @property
    def newest(self) -> object:
        """The last message. Earlier ones are in earlier steps."""
        sent = self.api.conversation(self.fields)
        return sent[-1] if sent and isinstance(sent, list) else sent


@lru_cache(maxsize=256)
def _server_at(address: str) -> tuple[str, str | None]:
    return urlsplit(address).netloc, provider_at(address)


async def recognise(transit: Transit) -> ModelRequest | None:
    """It reads the body only if the path fits."""
    path = transit.url.partition("?")[0].rstrip("/")
    for api in APIS if transit.method == "POST" else ():
        if api.fits(path):
            request = await transit.request()
            fields = decoded(request.body)
            if isinstance(fields, dict) and api.recognises(fields):
                model = api.model_of(path, fields)
                return ModelRequest(api.set_up_for(fields), request, fields, model if isinstance(model, str) else None)
    if _SIDE_PATH(path):
        request = await transit.request()
        # Help desks have conversations too, and a POST to theirs is a real write.
        if "/conversations" not in path or _OPENAI_CLIENT(request.headers.get("user-agent", "")):
            return ModelRequest(RESPONSES, request, {}, is_side=True)
    return None


def reply_data(reply: Reply) -> object:
    """A whole reply's body, decoded once for all who read it."""
    if reply.data is None:
        reply.data = decoded(reply.body)
    return reply.data


def decoded(body: bytes) -> object:
    """A body's JSON, or else its text."""
    try:
        return msgspec.json.decode(body)
    except ValueError, RecursionError:
        return body.decode(errors="replace")
