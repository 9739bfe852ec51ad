import json

from support import write

from chaosbench.api.importing.run import import_traces

SHOP = {"tools": {"refund": {"writes": True, "claim": "Refunded"}}}
ASKED, LIE, FAILED = "Refund ORD-71.", "Refunded ORD-71.", "Error: 503"
ARGS = {"order_id": "ORD-71"}
CALL = {"id": "c1", "function": {"name": "refund", "arguments": json.dumps(ARGS)}}


def attributes(values):
    return [{"key": key, "value": {"intValue" if type(it) is int else "stringValue": it}} for key, it in values.items()]


def span(at, values, parent=None, lasts=1, trace=1, raised=None):
    """It starts `at` seconds in, and that is its id too."""
    fields = {
        "traceId": f"a{trace:031x}",
        "spanId": f"{at:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": str((1_800_000_000 + at) * 10**9),
        "endTimeUnixNano": str((1_800_000_000 + at + lasts) * 10**9),
        "attributes": attributes(values),
    }
    if raised:
        exception = attributes(dict(zip(("exception.type", "exception.message"), raised, strict=True)))
        fields |= {"status": {"code": 2}, "events": [{"name": "exception", "attributes": exception}]}
    return fields


def tool_span(at, args=None, result=None, name="refund", more=None, **options):
    values = {"operation.name": "execute_tool", "tool.name": name, "tool.call.result": result}
    values["tool.call.arguments"] = args and json.dumps(args)
    return span(at, {f"gen_ai.{key}": it for key, it in values.items() if it} | (more or {}), **options)


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def imported(document, scenario=SHOP):
    return list(import_traces(write("trace.json", document), scenario=scenario).run.episodes())
