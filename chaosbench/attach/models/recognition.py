"""Tells a model call from any other request, by its path and its shape, whatever the host."""

from dataclasses import dataclass

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import Transit
from chaosbench.attach.models.api import Json, ModelApi
from chaosbench.attach.models.chat import Chat
from chaosbench.attach.models.messages import Messages
from chaosbench.attach.models.responses import Responses
from chaosbench.trace.text import as_data

APIS = (Chat(), Responses(), Messages())


@dataclass(slots=True)
class ModelRequest:
    api: ModelApi
    http: Request
    fields: Json

    @property
    def model(self) -> str | None:
        named = self.fields.get("model")
        return named if isinstance(named, str) else None

    @property
    def newest(self) -> object:
        """The last message. Earlier ones are in earlier steps."""
        sent = self.fields.get("messages") or self.fields.get("input")
        return sent[-1] if sent and isinstance(sent, list) else sent


async def recognise(transit: Transit) -> ModelRequest | None:
    """It reads the body only if the method and the path fit."""
    if transit.method != "POST":
        return None
    path = transit.url.partition("?")[0].rstrip("/")
    for api in APIS:
        if path.endswith(api.path):
            request = await transit.request()
            fields = as_data(request.body.decode(errors="replace"))
            if isinstance(fields, dict) and api.recognises(fields):
                return ModelRequest(api, request, fields)
    return None
