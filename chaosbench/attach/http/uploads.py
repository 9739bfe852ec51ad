"""Switches off the frameworks' own trace upload, which would send thousands of unredacted episodes to a vendor."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.engine.patches import patched, shared

# Set in a command agent's environment too. The first of LangSmith's four switches that is set wins.
NO_UPLOADS = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGCHAIN_TRACING": "false",  # LangChain raises if this is on while the others are off
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # These two only ask for news, but containment would stop the run over that.
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


@shared
@contextmanager
def no_trace_upload() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in NO_UPLOADS}
    os.environ.update(NO_UPLOADS)
    try:
        # These two read the environment once, which in a test's process may have been before the run.
        with hooked_on_import(
            {"agents.tracing.provider": _openai_agents_off, "langsmith._internal._context": _langsmith_off}
        ):
            yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _openai_agents_off(module: ModuleType) -> AbstractContextManager[None]:
    def stay_off(provider: Any) -> None:
        provider._disabled = True

    return patched(module.DefaultTraceProvider, "_refresh_disabled_flag", stay_off)


def _langsmith_off(module: ModuleType) -> AbstractContextManager[None]:
    return patched(module, "_GLOBAL_TRACING_ENABLED", False)
