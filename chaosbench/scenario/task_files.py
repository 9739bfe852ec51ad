"""Task files, including a spreadsheet's CSV."""

import csv
import io
import json
import re
from collections import Counter
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any

from chaosbench.errors import BadInput
from chaosbench.privacy.redact import masking_problems
from chaosbench.scenario.as_typed import BETWEEN_PHRASES, field_name, in_curly_quotes, may_be_several, names_in
from chaosbench.scenario.files import Document, parse_json, read_document, read_text
from chaosbench.scenario.task_formats.records import INSTRUCTION_NAMES
from chaosbench.scenario.yaml_reader import MAX_BYTES

_LISTS_OF_TEXTS = ("must_have_any", "must_not_have", "turns", "script")
_LISTS_OF_NAMES = ("expected_tool_sequence", "allowed_tools", "allows")
_TITLE_ROWS = 20


@masking_problems()
def read_task_file(path: Path) -> Document:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise BadInput(f'{path}: a workbook can\'t be read. Save it as "CSV UTF-8".')
    return _read_table(path) if path.suffix.lower() in (".csv", ".tsv") else read_document(path)


def _read_table(path: Path) -> Document:
    csv.field_size_limit(MAX_BYTES)
    lines = io.StringIO(read_text(path)).readlines()
    skipped, delimiter = find_header(lines, path)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    document = Document(str(path), [])
    line = skipped + 1
    try:
        header = [cell.strip() for cell in next(reader)]
        [(name, times)] = Counter(field_name(cell) for cell in header if cell).most_common(1)
        if times > 1:
            raise BadInput(f"{path}, line {line}: the column '{name}' appears twice. Remove or rename one.")
        line = skipped + reader.line_num + 1
        for row in reader:
            cells = [cell.strip() for cell in row]
            # A first column with no name only numbers the rows.
            if any(cell and not name for name, cell in zip_longest(header[1:], cells[1:])):
                raise BadInput(
                    f"{path}, line {line}: more cells than named columns. "
                    f"Quote text that holds '{delimiter}', or give the column a name."
                )
            if len(cells) == 1 < len(header) and cells[0] and field_name(header[0]) in INSTRUCTION_NAMES:
                raise BadInput(f"{path}, line {line}: one cell, so it may be no task. Remove it, or add the others.")
            if any(cells) and cells != header:
                document.lines[(len(document.data),)] = line
                pairs = zip(header, cells, strict=False)
                document.data.append({name: _cell(name, cell, path, line) for name, cell in pairs if name and cell})
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f'{path}, line {line}: not valid CSV ({error}). Write a quote inside a cell as "".') from None
    return document


def find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter that it uses."""
    found = []
    for index, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in ",;\t|":
            names = {field_name(cell.strip().strip('"')) for cell in line.split(delimiter)} - {""}
            if names.intersection(INSTRUCTION_NAMES) or any(re.fullmatch(r"__expected\d*", name) for name in names):
                found.append((len(names) == 1, index, delimiter))
    if not found:
        raise BadInput(
            f"{path}: no header in the first {_TITLE_ROWS} lines. Add one with the columns id and instruction."
        )
    return min(found, key=itemgetter(0, 1))[1:]  # a lone word such as "Question" may be only a title


def _cell(column: str, cell: str, path: Path, line: int) -> Any:
    name = field_name(column)
    if name not in _LISTS_OF_TEXTS + _LISTS_OF_NAMES:
        return cell
    if re.fullmatch(r"\[\s*(?:[\"'“{\d].*)?\]", cell, re.DOTALL):
        return parse_json(cell, path, line)
    if name in _LISTS_OF_NAMES:
        return names_in(cell)
    parts = [part.strip() for part in BETWEEN_PHRASES.split(cell) if part.strip()]
    if name.startswith("must_") and (problem := _misread(parts)):
        raise BadInput(f"{path}, line {line}: {column}: '{cell[:60]}' {problem}.")
    return parts


def _misread(phrases: list[str]) -> str | None:
    if any(map(in_curly_quotes, phrases)):
        return "has curly quotes, which would be part of the phrase. Remove them"
    if re.fullmatch(r"\[[^]]*]", "".join(phrases)):
        return 'could be a list, or have brackets in it. Write ["a", "b"], or ["[a]"]'
    if len(phrases) == 1 and may_be_several(phrases[0]):
        return 'could be one phrase or several. Separate several with |, or write one as ["a, b"]'
    return None


def spreadsheet_cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run this as a formula. The reader strips the tab again.
    return "\t" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
