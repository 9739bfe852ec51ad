"""Writes YAML that our reader, which is stricter than PyYAML's, reads back as it was."""

from typing import Any

import yaml

from chaosbench.scenario.yaml_reader import needs_quotes


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if needs_quotes(text) else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(data: Any, *, one_line: bool = False) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, default_flow_style=one_line, allow_unicode=True, sort_keys=False, width=1 << 30
    )
