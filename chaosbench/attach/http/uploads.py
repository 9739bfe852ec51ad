"""Switches off the frameworks' own trace upload, which would send thousands of unredacted episodes to a vendor."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from chaosbench.engine.patches import shared

# Set in a command agent's environment too. The first of LangSmith's four switches that is set wins.
NO_UPLOADS = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
}


@shared
@contextmanager
def no_trace_upload() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in NO_UPLOADS}
    os.environ.update(NO_UPLOADS)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
