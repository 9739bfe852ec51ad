"""promptfoo's tests. One is recognised by `vars` or `assert`, or in a CSV file by an `__expected` column."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.fields import as_list
from chaosbench.scenario.task_formats.assertions import is_pattern
from chaosbench.scenario.task_formats.records import INSTRUCTION_NAMES, NotATask, Record
from chaosbench.trace.text import as_text

EXPECTED = "__expected"
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_NEEDS_PROMPTFOO = re.compile(
    r"\{\{|\{%|^(?:file|package|exec|https?):(?://)?\S+\.(?:[cm]?js|ts|py|txt|json|ya?ml)"
).search
_CELL = re.compile(r"((?:not-)?[a-z]+(?:-[a-z0-9]+)*)(?:\([\d.]+\))?(?::(.*))?", re.DOTALL).fullmatch
_TAKES_NO_VALUE = re.compile(r"(?:not-)?(?:(?:is|contains|context|answer)-.+|moderation|perplexity.*|guardrails)").match
_TEXT_KINDS = ("equals", "contains", "icontains", "starts_with", "regex")
_RUBRICS = ("llm_rubric", "grade", "g_eval", "model_graded_closedqa")
_MOST_COMBINATIONS = 1000


def recognises(record: Record) -> bool:
    return "instruction" not in record and any(key in ("vars", "assert") or _is_expected(key) for key in record)


def _is_expected(key: Any) -> bool:
    return field_name(key).startswith(EXPECTED)


def with_defaults(test: Record, config: Record) -> Record:
    """A test with what its configuration gives to all: `defaultTest`, and the prompt if there is only one."""
    test, default = _from_row(test), config.get("defaultTest") or {}
    if not isinstance(default, dict):
        raise NotATask("defaultTest is in another file, which is not read. Write it in this one.")
    shared = {
        "vars": (default.get("vars") or {}) | (test.get("vars") or {}),
        "assert": [*(default.get("assert") or ()), *(test.get("assert") or ())],
        "options": (default.get("options") or {}) | (test.get("options") or {}),
    }
    prompts = as_list(config.get("prompts"))
    return default | test | shared | {"prompt": prompts[0] if len(prompts) == 1 else None}


def _from_row(row: Record) -> Record:
    if "vars" in row or "assert" in row:
        return row
    cells = {field_name(key): value for key, value in row.items()}
    return {
        "vars": {key: value for key, value in row.items() if not key.startswith("__")},
        "assert": [_from_cell(as_text(cell)) for key, cell in cells.items() if _is_expected(key)],
        "description": cells.get("__description"),
        "threshold": cells.get("__threshold"),
        "options": {"prefix": cells.get("__prefix"), "suffix": cells.get("__suffix")},
    }


def _from_cell(cell: str) -> Record:
    typed = _CELL(cell)
    if not typed or (typed[2] is None and not _TAKES_NO_VALUE(cell)):
        return {"type": "equals", "value": cell}
    return {"type": typed[1], "value": typed[2] and typed[2].strip()}


def read(record: Record) -> list[Record]:
    test = _from_row(record)
    options, given = test.get("options") or {}, test.get("vars") or {}
    # A list of texts stands for one test with each.
    choices = [
        value if value and isinstance(value, list) and isinstance(value[0], str) else [value]
        for value in given.values()
    ]
    # With these, promptfoo checks another text than the answer, or lets some assertions fail.
    changed_by = next(
        (key for key, value in (test | options).items() if key in ("transform", "threshold") and value), None
    )
    tasks: list[Record] = []
    for values in product(*choices):
        if len(tasks) == _MOST_COMBINATIONS:
            raise NotATask(f"its vars make over {_MOST_COMBINATIONS:,} tests. Use fewer values.")
        variables = dict(zip(given, values, strict=True))
        asked = (
            f"{options.get('prefix') or ''}{_instruction(variables, test.get('prompt'))}{options.get('suffix') or ''}"
        )
        assertions = [it for entry in test.get("assert") or () for it in _assertions(entry, variables, changed_by)]
        task = {"name": test.get("description"), "instruction": asked, "assertions": assertions}
        tasks.append(task | {"metadata": {"vars": variables}})
    return tasks


def _rendered(template: Any, variables: Record) -> str:
    return _VARIABLE.sub(lambda name: as_text(variables.get(name[1], name[0])), as_text(template))


def _instruction(variables: Record, prompt: Any) -> str:
    named = {field_name(name): value for name, value in variables.items()}
    usual = [named[name] for name in (*INSTRUCTION_NAMES, "message") if name in named]
    if isinstance(prompt, str) and _VARIABLE.search(prompt) and not _NEEDS_PROMPTFOO(_rendered(prompt, variables)):
        return _rendered(prompt, variables)
    if not usual and len(variables) != 1:
        raise NotATask("it is not clear which of its vars the user says. Name that one `input` or `question`.")
    text = as_text((usual or list(variables.values()))[0])
    if text.startswith("file://"):
        raise NotATask("the user's words are in another file, which is not read. Write them in the test.")
    return text


def _assertions(entry: Record, variables: Record, changed_by: str | None) -> Iterator[Record]:
    written, value = str(entry.get("type") or entry.get("$ref")), entry.get("value")
    kind, negated = field_name(written.removeprefix("not-")), written.startswith("not-")
    base, _, quantity = kind.rpartition("_")
    is_list = base in ("contains", "icontains") and quantity in ("any", "all")
    listed = [part.strip() for part in value.split(",")] if is_list and isinstance(value, str) else value
    texts = [_rendered(item, variables) for item in (as_list(listed) if is_list else [value])]
    changed_by = changed_by or ("transform" if entry.get("transform") else None)
    if entry.get("weight") == 0:  # it only measures
        return
    if kind == "assert_set" and not entry.get("threshold"):
        yield from (it for inner in entry.get("assert") or () for it in _assertions(inner, variables, changed_by))
    elif changed_by or (value is None) != (kind == "is_json") or any(map(_NEEDS_PROMPTFOO, texts)):
        yield _unsupported(f"{written}, with a {changed_by}" if changed_by else written, value)
    elif is_list and (quantity == "any" or not negated):
        groups = [texts] if quantity == "any" else texts
        yield from ({"kind": base, "value": group, "negated": negated} for group in groups)
    elif kind == "is_json":
        yield {"kind": kind, "negated": negated}
    elif kind in _TEXT_KINDS and (kind != "regex" or is_pattern(texts[0])):
        yield {"kind": kind, "value": texts[0], "negated": negated}
    elif kind in (*_RUBRICS, "factuality", "similar"):
        yield {"kind": "rubric" if kind in _RUBRICS else "reference", "value": texts[0], "negated": negated}
    else:
        yield _unsupported(written, value)


def _unsupported(what: str, value: Any) -> Record:
    return {"kind": "unsupported", "value": what if value is None else f"{what}: {as_text(value)}"}
