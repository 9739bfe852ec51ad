"""DeepEval's goldens. One is recognised by `input` with a field that only DeepEval has, or by `scenario`."""

from chaosbench.scenario.task_formats import plain
from chaosbench.scenario.task_formats.records import Record, by_name, structured, without
from chaosbench.trace.text import as_text

_ITS_OWN = (
    "actual_output", "context", "retrieval_context", "additional_metadata", "comments", "source_file", "tools_called",
    "custom_column_key_values", "expectations", "expected_labels", "expected_outcome", "user_description", "persona",
)  # fmt: skip


def recognises(record: Record) -> bool:
    fields = by_name(record)
    return "instruction" not in fields and bool(fields.keys() & {"input", "scenario"} and fields.keys() & {*_ITS_OWN})


def read(golden: Record) -> list[Record]:
    fields = by_name(golden)
    assertions = []
    if outcome := fields.get("expected_outcome"):
        assertions.append({"kind": "rubric", "value": outcome})
    expectations = structured(fields.get("expectations")) or {}
    for key, negated in (("must", False), ("must_not", True), ("mustNot", True)):
        assertions += [{"kind": "rubric", "value": text, "negated": negated} for text in expectations.get(key) or ()]
    if labels := fields.get("expected_labels"):
        assertions.append({"kind": "unsupported", "value": f"expected_labels: {as_text(labels)}"})
    task = without(golden, (*_ITS_OWN, "scenario", "turns")) | {"assertions": assertions}
    if "input" not in fields:
        said = [turn["content"] for turn in structured(fields.get("turns")) or () if turn["role"] == "user"]
        persona = fields.get("user_description") or (fields.get("persona") or {}).get("characteristics")
        task |= {"input": said[0] if said else fields["scenario"]}
        task |= {"turns": said[1:]} if said else {"simulated_user": {"goal": fields["scenario"], "persona": persona}}
    return plain.read(task)
