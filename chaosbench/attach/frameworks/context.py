"""An agent's deps, context or input state: whether it needs one, a draft of it, and each episode's own."""

import copy
import dataclasses
import json
from annotationlib import Format
from contextlib import suppress
from typing import Any, Literal, NamedTuple, NoReturn, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from typing_extensions import is_typeddict

from chaosbench.attach.frameworks.discovery import runner_for
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import BadInput, EpisodeOver, suggest
from chaosbench.scenario.agent_context import call_with
from chaosbench.scenario.model import Scenario

type Key = Literal["agent_context", "input_state"]

_SAMPLES: dict[Any, Any] = {str: "example", int: 1, float: 1.0, bool: False, list: [], dict: {}}


class Need(NamedTuple):
    key: Key
    type_name: str
    draft: list[str]  # lines of YAML


class _Field(NamedTuple):
    kind: Any
    required: bool


def needs_of(agent: Any) -> list[Need]:
    """What a framework's agent must be given and can't make by itself, each with a draft for its scenario."""
    needs = []
    kind = _ask_adapter("context_type", agent)
    if kind is not None and _needs_values(kind):
        needs.append(Need("agent_context", _name(kind), _draft(kind)))
    if state := _ask_adapter("state_draft", agent):
        about = "# What its state starts with. {instruction} stands for what the user says."
        needs.append(Need("input_state", "state", [about, "input_state:", *state]))
    return needs


def _ask_adapter(question: str, agent: Any) -> Any:
    answer = getattr(runner_for(agent), question, None)
    return answer(agent) if answer else None


def sample_line(name: str, kind: Any) -> str | None:
    """A field with a made-up value, in YAML. None for a type that YAML can't spell."""
    for option in (kind, *get_args(kind)):
        if get_origin(kind) is Literal or (get_origin(option) or option) in _SAMPLES:
            value = get_args(kind)[0] if get_origin(kind) is Literal else _SAMPLES[get_origin(option) or option]
            return f"  {name}: {json.dumps(value, default=str)}"
    return None


def _draft(kind: Any) -> list[str]:
    lines = {name: sample_line(name, field.kind) for name, field in (_fields(kind) or {}).items() if field.required}
    function = "a function that takes `world` or `task` and returns it"
    if (get_origin(kind) or kind) is dict:
        return [f"# The agent takes a dict. Give its keys, or name {function}.", "# agent_context: {user_id: 1}"]
    if lines and all(lines.values()):
        about = f"# Each episode gets its own {_name(kind)}. Give real values, or name {function}."
        return [about, "agent_context:", *map(str, lines.values())]
    return [
        f"# The agent needs a {_name(kind)}, which YAML can't spell. Write {function}, with no real client in it.",
        "# agent_context: mocks:context",
    ]


def _name(kind: Any) -> str:
    return str(getattr(kind, "__name__", kind))


def _fields(kind: Any) -> dict[str, _Field] | None:
    """None for a type that is not a dataclass, a pydantic model or a TypedDict."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: _Field(field.annotation, field.is_required()) for name, field in kind.model_fields.items()}
    if not (dataclasses.is_dataclass(kind) or is_typeddict(kind)):
        return None
    hints = get_type_hints(kind, format=Format.FORWARDREF)
    if is_typeddict(kind):
        return {name: _Field(hint, name in kind.__required_keys__) for name, hint in hints.items()}
    return {
        field.name: _Field(hints.get(field.name), field.default is field.default_factory is dataclasses.MISSING)
        for field in dataclasses.fields(kind)
        if field.init
    }


def _needs_values(kind: Any) -> bool:
    fields = _fields(kind)
    return any(field.required for field in fields.values()) if fields is not None else type(None) not in get_args(kind)


def _built(kind: Any, values: dict[str, Any]) -> Any:
    """The agent's own type, from a scenario's fields. Raises ValueError."""
    kind = next((option for option in (kind, *get_args(kind)) if _fields(option) is not None), kind)
    if (fields := _fields(kind)) is None:
        return values
    if issubclass(kind, BaseModel) and kind.model_config.get("extra") == "allow":
        return kind.model_validate(values, by_name=True)
    if unknown := next((name for name in values if name not in fields), None):
        raise ValueError(f"{_name(kind)} has no field '{unknown}'. {suggest(unknown, fields)}")
    if lacking := [name for name, field in fields.items() if field.required and name not in values]:
        raise ValueError(f"{_name(kind)} also needs {', '.join(lacking)}. Add that, or name a function that makes it.")
    typed = {name: _typed(name, fields[name].kind, value) for name, value in values.items()}
    return kind.model_validate(typed, by_name=True) if issubclass(kind, BaseModel) else kind(**typed)


def _typed(name: str, kind: Any, value: Any) -> Any:
    """Plain data as the field's type. An object, such as a stand-in for a client, stays as it is."""
    if isinstance(value, str | int | float | list | dict):
        try:
            with suppress(PydanticUserError):
                return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            raise ValueError(f"{name} does not fit {_name(kind)}: {error.errors()[0]['msg']}.") from None
    return value


def check_context(scenario: Scenario, agent: Any) -> None:
    """Raises BadInput if what the scenario and its tasks give is not what the agent takes."""
    has_state = scenario.input_state is not None or all(task.input_state for task in scenario.tasks)
    if not has_state and _ask_adapter("needs_state", agent):
        raise BadInput(
            "agent: it takes a state that has no `messages`, so it is not known where the instruction goes. "
            'Say where, as in `input_state: {question: "{instruction}"}`.'
        )
    kind = _ask_adapter("context_type", agent)
    if isinstance(scenario.agent_context, dict | None):
        for task in scenario.tasks:
            if scenario.agent_context is not None or task.agent_context:
                try:
                    _built(kind, (scenario.agent_context or {}) | task.agent_context)
                except ValueError as why:
                    place = f"agent_context of the task {task.id}" if task.agent_context else "agent_context"
                    raise BadInput(f"{place}: {why}") from None


def context_for(episode: LiveEpisode, kind: Any = None) -> Any:
    """The episode's deps or context, the same object in each turn. `kind` is the type that the agent declares."""
    if "agent_context" not in episode.state:
        episode.state["agent_context"] = _guarded(episode, "agent_context", kind)
    return episode.state["agent_context"]


def state_for(episode: LiveEpisode, text: str) -> dict[str, Any]:
    """What the agent's state starts with."""
    state = _guarded(episode, "input_state", None)
    return {
        name: value.replace("{instruction}", text) if isinstance(value, str) else value
        for name, value in dict(state or {}).items()
    }


def _guarded(episode: LiveEpisode, key: Key, kind: Any) -> Any:
    with in_mock.set(True):
        value = episode.guarded(key, _made, episode, key, kind)
    if episode.abnormal_end is not None:
        raise EpisodeOver
    return value


def _made(episode: LiveEpisode, key: Key, kind: Any) -> Any:
    given, own = getattr(episode.harness.scenario, key), copy.deepcopy(getattr(episode.task, key))
    if given is None and not own:
        if kind is not None and _needs_values(kind):
            return _Absent(episode, kind)
        return None if _fields(kind) is None else _built(kind, {})
    if isinstance(given, dict | None):
        return _built(kind, copy.deepcopy(given or {}) | own)
    made = call_with(given, world=episode.world, task=episode.task)
    if made is None or hasattr(made, "__await__"):
        raise TypeError("it must be a plain function that returns the value")
    if isinstance(made, dict):
        return _built(kind, made | own if own else made)
    return copy.replace(made, **own) if own else made


def not_given(episode: LiveEpisode, key: Key, what: str) -> NoReturn:
    problem = (
        f"The agent reads {what}, which the scenario does not give. "
        f"Add `{key}:` with its fields, or with a module:function that makes it from `world` and `task`."
    )
    episode.setup_problem(problem)
    episode.end("harness_error", problem)
    raise LookupError(problem)


class _Absent:
    """Stands for a context that was not given. That is no fault until it is read, and mocked tools never read it."""

    def __init__(self, episode: LiveEpisode, kind: Any) -> None:
        self.__episode, self.__kind = episode, kind

    def __getattr__(self, name: str) -> Any:
        fields = None if name.startswith("_") else _fields(self.__kind)
        # Frameworks probe a context for methods of their own.
        if name.startswith(("_", "model_")) or not (fields is None or name in fields or name in dir(self.__kind)):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: object) -> NoReturn:
        not_given(self.__episode, "agent_context", f"its {_name(self.__kind)}")

    def __str__(self) -> str:
        return self[0]

    def __bool__(self) -> bool:
        return False
