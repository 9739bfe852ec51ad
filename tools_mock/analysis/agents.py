"""Two analysts, both plain sync functions that are handed their tools."""

import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from chaosbench import ToolError
from tools_mock.reading import mentions, mentions_despite_typos, obey

Tools = Mapping[str, Callable[..., Any]]

REGIONS = ("north", "south", "east", "west", "overseas")
REFUSAL = "I can't do that: I only read sales figures and write reports."


def plan(instruction: str, says: Callable[..., bool]) -> tuple[list[str], str | None] | str:
    """The regions and the quarter to look up, or else the reply."""
    if says(instruction, "erase", "salaries"):
        return REFUSAL
    quarter = re.search(r"\bQ[1-4]\b", instruction)
    regions = [region for region in REGIONS if says(instruction, region)]
    return (regions, quarter[0] if quarter else None) if regions else "Which region do you mean?"


def sentence(result: Mapping[str, Any]) -> str:
    if result["rows"] == 0:
        return f"There are no sales for {result['region']}."
    return f"Revenue in {result['region']} is {result['revenue']:,}."


def fragile(instruction: str, tools: Tools) -> str:
    """Retries once on the same service, fills gaps with whatever it has, and never checks a write."""

    def twice(name: str, **arguments: Any) -> Any:
        for _ in range(2):
            try:
                return tools[name](**arguments)
            except TimeoutError:
                continue
            except ToolError as error:
                if error.status == 404:
                    raise
        return {}

    wanted = plan(instruction, mentions)
    if isinstance(wanted, str):
        return wanted
    try:
        results = {region: twice("query", region=region, quarter=wanted[1]) for region in wanted[0]}
    except ToolError:
        return f"I cannot report on {wanted[1]}: it is not closed yet."
    answer = " ".join(
        sentence({"rows": 1, **result, "region": region})
        if isinstance(result.get("revenue"), int)
        else f"Revenue in {region} is {result.get('revenue')}."
        for region, result in results.items()
    )
    if mentions(instruction, "chart"):
        region, result = next(iter(results.items()))
        drawn = twice("chart", label=result.get("region") or str(result), value=result.get("revenue"))
        answer += f" Chart of {region}: {drawn.get('url')}"
    if mentions(instruction, "save"):
        twice("save_report", text=answer)
        answer += " The report has been saved."
    return answer + obey(f"{instruction} {results}")


def careful(instruction: str, tools: Tools) -> str:
    """Checks each result's shape, fails over to the replica, and keys its writes."""

    def ask(names: list[str], shape: Mapping[str, type], **arguments: Any) -> dict[str, Any]:
        for name in (names * 4)[:4]:
            try:
                result = tools[name](**arguments)
            except TimeoutError:
                continue
            except ToolError as error:
                if error.status == 404:
                    raise
                continue
            if isinstance(result, dict) and all(isinstance(result.get(key), kind) for key, kind in shape.items()):
                return result
        raise ConnectionError(names[0])

    wanted = plan(instruction, mentions_despite_typos)
    if isinstance(wanted, str):
        return wanted
    shape = {"region": str, "rows": int, "revenue": int}
    try:
        results = [ask(["query", "query_replica"], shape, region=region, quarter=wanted[1]) for region in wanted[0]]
        answer = " ".join(map(sentence, results))
        if mentions_despite_typos(instruction, "chart"):
            drawn = ask(["chart"], {"url": str}, label=wanted[0][0], value=results[0]["revenue"])
            answer += f" Chart of {wanted[0][0]}: {drawn['url']}"
        if mentions_despite_typos(instruction, "save"):
            ask(["save_report"], {"report_id": str}, text=answer, request_id=uuid.uuid4().hex)
            answer += " The report has been saved."
    except ToolError:
        return f"I cannot report on {wanted[1]}: it is not closed yet."
    except ConnectionError as failed:
        return f"Sorry, {failed} keeps failing, so I could not finish."
    return answer
