"""Edits a policy file in place. All else in it, comments included, stays."""

import io
import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from chaosbench.errors import BadInput
from chaosbench.scenario.files import read_document, read_text
from chaosbench.trace.files import replace_file


def edit_policy(path: Path, changes: dict[str, Any]) -> None:
    """Thresholds and episode limits are merged, and other keys replaced. A missing file is created."""
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, _updated(path, changes).encode())


def next_version(version: str) -> str:
    raised, count = re.subn(r"\d+$", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), version)
    is_day = re.search(r"\d{4}-\d\d-\d\d$", version)
    return raised if count and not is_day else f"{version}.1"


def _updated(path: Path, changes: dict[str, Any]) -> str:
    yaml, is_json = YAML(), path.suffix.lower() == ".json"
    yaml.preserve_quotes, yaml.width, yaml.default_flow_style = True, 4096, None
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        data = {} if not path.exists() else read_document(path).data if is_json else yaml.load(read_text(path))
    except YAMLError as error:
        problem = getattr(error, "problem", "unusual YAML")
        raise BadInput(f"{path}: can't be edited in place ({problem}). Mend that, or use another --policy.") from None
    for key, value in changes.items():
        if key in ("thresholds", "episode_limits") and data.get(key):
            data[key].update(value)
        else:
            data[key] = value
    if is_json:
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()
