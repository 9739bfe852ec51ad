"""The export of a run as OpenTelemetry spans."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from chaosbench.errors import BadInput, RunStopped
from chaosbench.privacy.redact import Redactor
from chaosbench.trace.files import replacing
from chaosbench.trace.folder import Run

DEFAULT_NAME = "spans.otlp.jsonl"
# Up to the last @, with or without a scheme: a mistyped URL hides its password from the usual redaction.
_LOGIN = re.compile(r"\A((?:https?://)?)(.+)@", re.DOTALL)


def export_spans(path: str | Path, *, out: str | Path | None = None, endpoint: str | None = None) -> tuple[int, str]:
    """Write OTLP JSON, or send OTLP over HTTP to `endpoint`. Gives the number of spans and where they went."""
    run = Run(path)
    if out and endpoint:
        raise BadInput("--out and --endpoint were both given. Keep one.")
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        raise BadInput("OTEL_SDK_DISABLED is true, so the SDK would make no span. Unset it for this command.")
    try:
        from chaosbench.api.export.spans import otlp_json, span_batches
    except ModuleNotFoundError as missing:
        raise BadInput(
            f"Exporting needs {missing.name}. Install chaosbench with its extra: chaosbench[otel]."
        ) from None
    if endpoint:
        return _send(span_batches(run), endpoint)
    target = Path(out) if out else run.path / DEFAULT_NAME
    if out and target.exists():
        raise BadInput(f"--out {target}: already exists. Remove it, or name another file.")
    count = 0
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as file:
        for spans in span_batches(run):
            file.write(otlp_json(spans))
            count += len(spans)
    return count, str(target)


def _send(batches: Iterator[list[Any]], endpoint: str) -> tuple[int, str]:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace.export import SpanExportResult

    redactor = Redactor()
    shown = redactor.text(_LOGIN.sub(lambda login: f"{login[1]}{redactor.token('secret', login[2])}@", endpoint))
    if not _is_url(endpoint):
        raise BadInput(f"--endpoint {shown}: not a URL. Write it as http://localhost:4318.")
    exporter = OTLPSpanExporter(endpoint if urlsplit(endpoint).path.strip("/") else endpoint.rstrip("/") + "/v1/traces")
    count = 0
    try:
        for spans in batches:
            if exporter.export(spans) is not SpanExportResult.SUCCESS:
                raise RunStopped(
                    f"{shown} took {count:,} spans and then no more. Check that it accepts OTLP over HTTP."
                )
            count += len(spans)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
    return count, shown


def _is_url(endpoint: str) -> bool:
    """Checked here, because the exporter's own error would quote the password."""
    try:
        parts = urlsplit(endpoint)
        return endpoint.startswith(("http://", "https://")) and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
