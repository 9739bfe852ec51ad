"""What an agent is given besides the user's words: its deps or context, and its input state."""

from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Tag, ValidationInfo

from chaosbench.scenario.code import name_of, resolve
from chaosbench.scenario.fields import Function
from chaosbench.scenario.signatures import parameters_of, signature_of


def taking(*offered: str) -> AfterValidator:
    """Refuses a function that needs a parameter which it would not be given."""

    def check(reference: Any, info: ValidationInfo) -> Any:
        if reference is not None and info.context:
            parameters = signature_of(resolve(reference)).parameters.values()
            named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
            if unknown := [p.name for p in named if p.default is p.empty and p.name not in offered]:
                raise ValueError(f"{name_of(reference)} takes `{unknown[0]}`. It may take: {', '.join(offered)}.")
        return reference

    return AfterValidator(check)


def call_with(reference: Any, **offered: Any) -> Any:
    """Call a scenario's function with those of the offered arguments that it names."""
    function = resolve(reference)
    return function(**{name: offered[name] for name in parameters_of(function) if name in offered})


# The fields themselves, or a function that makes the value anew for each episode.
Given = Annotated[
    Annotated[dict[str, Any], Tag("<fields>")] | Annotated[Function, taking("world", "task"), Tag("<code>")],
    Discriminator(lambda given: "<fields>" if isinstance(given, dict) else "<code>"),
]
