"""Measures `chaosbench import`: its CPU time and peak memory, on made-up sessions in each format.

    python benchmarks/importing.py --sessions 100000 [--against FOLDER] [--formats recorder otlp ...]

Each session has a turn, three tool calls and an answer. `--against` names a folder that holds another version of the
package, which is run on the same files. Each figure is the least of `--repeats` whole commands, start-up included.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ("get_order", "track_parcel", "get_invoice")
RESULT = '{"status":"shipped","total":59.9,"days":3}'
START = 1_800_000_000

type Record = dict[str, Any]


def words(number: int) -> tuple[str, str, str]:
    """A session's question, its tools' arguments and its answer."""
    return f"Where is order A{number}?", f'{{"order_id":"A{number}"}}', f"Order A{number} has shipped, at 59.90."


def recorder(number: int) -> Iterator[Record]:
    """The lines that `chaosbench.Recorder` writes."""
    question, arguments, answer = words(number)
    events: list[Record] = [{"event": "session_start"}, {"event": "user", "text": question}]
    for call, tool in enumerate(TOOLS, 1):
        events.append({"event": "tool_start", "call_id": str(call), "name": tool, "input": arguments})
        events.append({"event": "tool_end", "call_id": str(call), "name": tool, "output": RESULT})
    judged = {"outcome": "unchecked", "evaluated": ["repeat", "untraceable"], "explainability_score": 100.0}
    events += [{"event": "answer", "text": answer}, {"event": "session_end", "judged": judged}]
    about = dict.fromkeys(("session_id", "conversation_id"), f"{number:032x}"[:-8] + f"a{number:07x}")
    for place, event in enumerate(events):
        yield about | {"seq": 10 * number + place, "ts": START + number + place / 100} | event


def transcripts(number: int) -> Iterator[Record]:
    question, arguments, answer = words(number)
    messages: list[Record] = [{"role": "user", "content": question}]
    for tool in TOOLS:
        call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": arguments}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": tool, "content": RESULT},
        ]
    yield {"id": f"s{number}", "messages": [*messages, {"role": "assistant", "content": answer}]}


def otlp(number: int) -> Iterator[Record]:
    def said(role: str, text: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    def span(place: int, lasts: int, values: dict[str, str]) -> Record:
        began = (START + number) * 10**9 + place * 10**7
        return {
            "traceId": f"a{number:031x}",
            "spanId": f"{place + 1:016x}",
            "parentSpanId": f"{1:016x}" if place else "",
            "startTimeUnixNano": str(began),
            "endTimeUnixNano": str(began + lasts * 10**6),
            "attributes": [{"key": f"gen_ai.{key}", "value": {"stringValue": text}} for key, text in values.items()],
        }

    question, arguments, answer = words(number)
    agent = {"input.messages": said("user", question), "output.messages": said("assistant", answer)}
    call = {"operation.name": "execute_tool", "tool.call.arguments": arguments, "tool.call.result": RESULT}
    spans = [span(place, 5, call | {"tool.name": tool}) for place, tool in enumerate(TOOLS, 1)]
    yield {
        "resourceSpans": [
            {"scopeSpans": [{"spans": [*spans, span(0, 50, agent | {"operation.name": "invoke_agent"})]}]}
        ]
    }


def _calls_as_rows(number: int) -> Iterator[tuple[str, str, str, Any, Any, str, str]]:
    """Each step's id, parent, name, input, output, start and end."""
    question, arguments, answer = words(number)
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(START + number))
    yield f"r{number}", "", "agent", question, answer, f"{moment}.0Z", f"{moment}.9Z"
    for place, tool in enumerate(TOOLS, 1):
        yield f"r{number}-{place}", f"r{number}", tool, arguments, RESULT, f"{moment}.{place}Z", f"{moment}.{place}5Z"


def langfuse(number: int) -> Iterator[Record]:
    for name, parent, tool, given, output, start, end in _calls_as_rows(number):
        about = {"id": name, "trace_id": f"t{number}", "parent_observation_id": parent, "name": tool}
        yield about | {
            "type": "TOOL" if parent else "AGENT",
            "input": given,
            "output": output,
            "start_time": start,
            "end_time": end,
        }


def langsmith(number: int) -> Iterator[Record]:
    for name, parent, tool, given, output, start, end in _calls_as_rows(number):
        about = {"id": name, "trace_id": f"r{number}", "parent_run_id": parent, "name": tool}
        content = {"inputs": {"input": given}, "outputs": {"output": output}, "start_time": start, "end_time": end}
        yield about | {"run_type": "tool" if parent else "chain"} | content


FORMATS: dict[str, Callable[[int], Iterator[Record]]] = {
    make.__name__: make for make in (recorder, transcripts, otlp, langfuse, langsmith)
}


def measure(package: Path, log: Path, sessions: int) -> tuple[float, float] | None:
    """CPU seconds and peak MB of one import, or None if that version does not read every session."""
    out = log.with_name("run")
    command = [sys.executable, "-P", "-m", "chaosbench", "import", log.name, "--out", out.name]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=log.parent, env=os.environ | {"PYTHONPATH": str(package)}, **quiet) as child:
        _, status, used = os.wait4(child.pid, 0)
    level = {} if status else json.loads((out / "summary.json").read_bytes())["levels"][0]
    shutil.rmtree(out, ignore_errors=True)
    is_right = level.get("episodes") == sessions and level["metrics"]["tool_calls"]["value"] == len(TOOLS)
    return (used.ru_utime + used.ru_stime, used.ru_maxrss / 1024) if is_right else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--against", type=Path)
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()
    print("| Format | Sessions | Version | CPU seconds | MB |\n|---|---|---|---|---|")
    for name in given.formats:
        for sessions in given.sessions:
            with TemporaryDirectory() as folder:
                log = Path(folder, "log.jsonl")
                with log.open("w") as file:
                    records = (record for number in range(sessions) for record in FORMATS[name](number))
                    file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
                for version, package in (("this", ROOT), ("other", given.against)):
                    if package:
                        runs = [measure(package.resolve(), log, sessions) for _ in range(given.repeats)]
                        figures = "not read | " if None in runs else "{:.1f} | {:.0f}".format(*min(filter(None, runs)))
                        print(f"| {name} | {sessions:,} | {version} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
