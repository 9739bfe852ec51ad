"""Names the agent and the version that a gate judges."""

import shlex
import subprocess
from hashlib import blake2b

from chaosbench.scenario.model import Scenario
from chaosbench.trace.fingerprint import CODE_OF
from chaosbench.trace.folder import RunInfo


def agent_name(info: RunInfo) -> str | None:
    """From the stored scenario, in which credentials are masked."""
    agent = info.scenario.get("agent")
    if isinstance(agent, dict):
        return agent.get("url") or shlex.join(agent.get("command", ())) or None
    return agent and str(agent)


def version_of(scenario: Scenario, info: RunInfo) -> str | None:
    """The commit of the scenario's repository, or else a hash of the code that the scenario names."""
    folder = next(iter(scenario.folders), None)
    try:
        command = ["git", "describe", "--always", "--tags", "--dirty"]
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True, timeout=10
        ).stdout.strip()
    except OSError, subprocess.SubprocessError:
        code = sorted(digest for part, digest in info.fingerprint.items() if part.startswith(CODE_OF))
        return f"code-{blake2b(''.join(code).encode(), digest_size=4).hexdigest()}" if code else None
