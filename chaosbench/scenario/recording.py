"""The recording that answers a tool, and the form of its file."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, WithJsonSchema, model_validator

from chaosbench.errors import BadInput
from chaosbench.scenario.fields import Declared, ProblemsElsewhere, Text, Texts
from chaosbench.scenario.files import parse_json, read_text


class Quote(msgspec.Struct, forbid_unknown_fields=True):
    """A stand-in for something that the task itself says. The place is kept, and the value is not."""

    stand_in: str
    start: int
    end: int
    task_length: int  # tells when the task has been edited since


class RecordedCall(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One line of a recording."""

    tool: str
    args: dict[str, Any]
    result: Any = None
    status: int | None = None
    errored: bool = False
    raised: str | None = None  # the exception's type; `result` is then its message
    task: str | None = None
    writes_before: int = 0  # how many writes had taken effect in the episode
    quotes: list[Quote] = []


class Recording(Declared):
    file: Text = Field(description="A JSONL file, which `chaosbench record` writes.")
    ignore: Texts = Field([], description="Arguments that need not match, such as a timestamp or free text.")

    _path: Path = PrivateAttr()

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        self._path = (info.context.find(self.file) if info.context else Path(self.file)).absolute()
        try:
            self.calls  # noqa: B018
        except BadInput as bad:
            raise ProblemsElsewhere(*bad.problems) from None
        return self

    @property
    def path(self) -> Path:
        return self._path

    @cached_property
    def calls(self) -> list[RecordedCall]:
        """Those of every tool in the file; none if it has not been recorded yet."""
        if not self.path.exists():
            return []
        calls = []
        for number, line in enumerate(read_text(self.path).split("\n"), 1):
            if line.strip():
                try:
                    calls.append(msgspec.convert(parse_json(line, self.path, number), RecordedCall))
                except msgspec.ValidationError as error:
                    raise BadInput(
                        f"{self.path}, line {number}: not a recorded call ({error}). Mend it, or name another file."
                    ) from None
        return calls


RecordingSpec = Annotated[
    Recording | None,
    BeforeValidator(lambda given: {"file": str(given)} if isinstance(given, str | Path) else given),
    WithJsonSchema({"type": ["string", "object"]}),
]
