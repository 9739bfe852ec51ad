"""Why something was decided, as data. `report.words` has a sentence for each kind, in each language."""

from typing import Any, Final, Generic, TypeVar

Kind = TypeVar("Kind", bound=str, covariant=True)


class Reason(Generic[Kind]):
    """`facts` are what its sentence names."""

    __slots__ = ("facts", "kind")

    def __init__(self, kind: Kind, **facts: Any) -> None:
        self.kind: Final = kind
        self.facts = facts

    def __repr__(self) -> str:
        return f"Reason({self.kind!r}, **{self.facts!r})"
