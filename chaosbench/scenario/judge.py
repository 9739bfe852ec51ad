"""Where the model judge is, and what it is asked to do."""

import os
import re
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from chaosbench.errors import BadInput
from chaosbench.scenario.addresses import base_url
from chaosbench.scenario.fields import Declared, Text

PASS_SCORE = 4


class EndpointSpec(Declared):
    setting: ClassVar[str] = "judge"  # the key that it stands under, for messages

    url: str = Field(description="The base of an OpenAI-compatible API, such as https://api.openai.com/v1.")
    model: Text
    key_env: str | None = Field(None, description="The name of the environment variable that holds the key.")
    max_tokens: PositiveInt | None = Field(None, description="Per reply. By default the endpoint's own limit.")
    seconds: PositiveFloat = Field(60, description="To wait for one reply.")
    concurrency: PositiveInt = Field(4, description="Requests in flight, per worker.")

    def key(self) -> str:
        key = os.environ.get(self.key_env or "", "").strip()
        if self.key_env and not (key and key.isascii() and key.isprintable()):
            raise BadInput(
                f"{self.setting}.key_env: the variable {self.key_env} holds no key. Set it, or remove key_env."
            )
        return key

    @field_validator("url")
    @classmethod
    def _api_base(cls, url: str) -> str:
        if "@" in urlsplit(url.strip()).netloc or "?" in url:
            raise ValueError("it holds a login or a query, which a run would keep. Remove that, and use key_env.")
        return base_url(url).removesuffix("/chat/completions")

    @field_validator("key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of an environment variable, such as JUDGE_API_KEY, never the key itself.")
        return name


class JudgeSpec(EndpointSpec):
    scores: Literal["decide", "advise", "off"] = Field(
        "advise", description="Whether a score under 4 fails the task, only goes to review, or is not asked for."
    )
    criteria: Text | None = Field(None, description="What a good answer is, in your own words.")
    intent: bool = Field(True, description="Whether it also looks for actions that the user did not ask for.")
    structured: bool = Field(False, description="Hold replies to a JSON Schema, where the endpoint can.")
