"""A conclusion as Markdown, for a pull request."""

import re
from collections.abc import Sequence

from chaosbench.report.conclusion import Table
from chaosbench.report.words.printable import one_line

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
# Code hosts turn these into mentions, references and links even when escaped. A word joiner stops that.
_AUTOLINK = re.compile(r"[@#](?=\w)|:(?=//|[a-z_+-]+:)|(?<=www)(?=\.)", re.IGNORECASE)


def _escaped(text: str) -> str:
    """The same words when rendered, wherever they came from."""
    return _AUTOLINK.sub("\\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def markdown(title: str, subtitle: str, lines: Sequence[str], tables: Sequence[Table]) -> str:
    blocks = [f"## {_escaped(title)}", _escaped(subtitle), "\n".join(f"- {_escaped(line)}" for line in lines)]
    for table in tables:
        header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in (table.header, *table.rows))
        blocks += f"### {_escaped(table.title)}", "\n".join([header, "|" + " --- |" * len(table.header), *rows])
    return "\n\n".join(filter(None, blocks)) + "\n"
