"""A scenario as a live process needs it: what its tools are, its policy and its prices."""

import sys
from collections.abc import Mapping
from pathlib import Path

from chaosbench.analysis.context import new_context
from chaosbench.live.watched import TEST_KEYS
from chaosbench.privacy.redact import masking_problems
from chaosbench.scenario.fields import validate
from chaosbench.scenario.files import Document
from chaosbench.scenario.load import Source, open_scenario
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import is_policy

_FOR_TESTS = Scenario.model_fields.keys() - {"tools", "policy", "prices"}


def described(source: Source, policy: Source | None = None) -> Scenario:
    """`source` is a scenario, or a policy alone. Neither its agent nor its mocks are imported.

    With a policy, the scenario's folders go last on the import path, where they hide none of the process's modules.
    """
    context = new_context()
    document = open_scenario(source, context)
    given = document.data
    if is_policy(given):
        given = {"policy": source if isinstance(source, Mapping) else Path(source).resolve()}
    data = {key: value for key, value in given.items() if key not in _FOR_TESTS and value is not None}
    if policy is not None:
        data["policy"] = policy if isinstance(policy, Mapping) else Path(policy).resolve()
    tools = data["tools"] if isinstance(data.get("tools"), dict) else {}
    declared = {name: keys for name, keys in tools.items() if isinstance(keys, dict)}
    left_out = {"function", *TEST_KEYS}
    if declared:
        data["tools"] = tools | {
            name: {k: v for k, v in keys.items() if k not in left_out} for name, keys in declared.items()
        }
    if "policy" in data:
        sys.path += [name for name in dict.fromkeys(map(str, context.folders)) if name not in sys.path]
    with masking_problems():
        scenario = validate(Scenario, Document(document.name, data, document.lines), context)
    for name, keys in declared.items():
        scenario.tools[name] = scenario.tools[name].model_copy(update={"function": keys.get("function")})
    return scenario
