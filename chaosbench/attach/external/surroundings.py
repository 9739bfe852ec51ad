"""The environment and the files that lead a child's HTTP, HTTPS and MCP through the proxy."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import certifi

from chaosbench.attach.external.agent_proxy import AgentProxy
from chaosbench.attach.external.asking import MCP_PROGRAM, Questions
from chaosbench.attach.http.uploads import NO_UPLOADS
from chaosbench.attach.mcp import bridge
from chaosbench.attach.mcp.hosting import StdioHost
from chaosbench.attach.proxy.authority import CA_VARIABLES, ca_files
from chaosbench.engine.harness import Harness
from chaosbench.scenario.addresses import expanded
from chaosbench.scenario.agents import OutsideAgent

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_FOR_NODE = Path(__file__).with_name("node_agents.cjs")
_FOR_PYTHON = Path(__file__).with_name("python_startup")
# It leaves this process's family, so that it outlives a kill. Its input closes only when this process ends.
_JANITOR = 'exec 3<&0; (trap "" INT TERM HUP; read _ <&3; /bin/rm -rf -- "$0") &'


class Surroundings:
    """What a command, or a service that the run starts, is given."""

    def __init__(
        self,
        harness: Harness,
        spec: OutsideAgent,
        proxy: AgentProxy,
        stdio: StdioHost,
        questions: Questions,
        home: Path,
    ) -> None:
        self._proxy, self._stdio, self._home = proxy, stdio, home
        self._ports = f"{questions.port} {proxy.address.rpartition(':')[2]}"
        self._folder = harness.scenario.folders[0]
        self._own = expanded(spec.env)
        given = {**os.environ, **self._own}
        self._path = given.get("PATH", os.defpath)
        self._inherited = {**os.environ, **NO_UPLOADS, "NODE_USE_ENV_PROXY": "1"}
        self._inherited |= dict.fromkeys(("no_proxy", "NO_PROXY"), proxy.address)
        assert proxy.authority
        bundle = home / "authorities.pem"
        self._imposed = dict.fromkeys(CA_VARIABLES, str(bundle))
        node_options = [given.get("NODE_OPTIONS", ""), "--require", json.dumps(str(_FOR_NODE), ensure_ascii=False)]
        others: Sequence[Path] = ()
        if harness.scenario.allow_hosts:  # the child verifies these for itself
            others = (*ca_files(given, self._folder), Path(certifi.where()))
        else:  # a client that ignores the proxy then can't complete a real HTTPS request
            self._imposed["SSL_CERT_DIR"] = str(home)
            node_options += [] if "-ca" in node_options[0] else ["--use-openssl-ca"]  # Node takes only one such option
        self._imposed["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_FOR_PYTHON), given.get("PYTHONPATH"))))
        self._imposed["NODE_OPTIONS"] = " ".join(node_options).strip()
        self._imposed["CHAOSBENCH_BRIDGE"] = json.dumps([sys.executable, bridge.__file__])
        bundle.write_bytes(b"\n".join([proxy.authority.certificate, *map(Path.read_bytes, others)]))

    @contextmanager
    def environment(self, key: str) -> Iterator[dict[str, str]]:
        """The variables for a child whose requests belong to `key`."""
        with TemporaryDirectory(dir=self._home) as programs:
            env = self._inherited | self._proxy.urls(key) | {"CHAOSBENCH_EPISODE": key}
            env |= dict.fromkeys(_PROXY_VARIABLES, f"http://{key}:x@{self._proxy.address}")
            # These scripts know their episode, since MCP clients pass little of their environment on.
            to_bridge = shlex.join([sys.executable, "-I", "-S", bridge.__file__, str(self._stdio.port), key])
            env["CHAOSBENCH_MCP_COMMAND"] = _script(Path(programs, MCP_PROGRAM), f'exec {to_bridge} "$@"')
            env |= self._own | self._imposed | {"CHAOSBENCH_CONTAINMENT": f"{key} {self._ports}"}
            for program in {command[0] for command in self._stdio.commands if os.sep not in command[0]}:
                _script(Path(programs, program), self._stand_in(program, to_bridge))
                env["PATH"] = os.pathsep.join((programs, self._path))
            yield env

    def _stand_in(self, program: str, to_bridge: str) -> str:
        """Found on PATH before the program: it leads a declared server's command to the bridge, and runs any other."""
        lines = []
        for command in (command for command in self._stdio.commands if command[0] == program):
            tests = [f"[ $# = {len(command) - 1} ]"]
            for place, word in enumerate(command[1:], 1):
                same_file = shlex.quote(str(self._folder / word))
                tests.append(f'{{ [ "${{{place}}}" = {shlex.quote(word)} ] || [ "${{{place}}}" -ef {same_file} ]; }}')
            lines.append(f"{' && '.join(tests)} && exec {to_bridge} {shlex.join(command)}")
        real = shutil.which(program, path=self._path)
        return "\n".join((*lines, f'exec {shlex.quote(os.path.abspath(real))} "$@"' if real else "exit 127"))


def _script(path: Path, body: str) -> str:
    path.write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
    path.chmod(0o700)
    return str(path)


@asynccontextmanager
async def surrounding(harness: Harness, spec: OutsideAgent, proxy: AgentProxy) -> AsyncIterator[Surroundings]:
    """For a proxy that is listening."""
    stdio, questions = StdioHost(harness, proxy.episodes), Questions(harness, proxy)
    async with stdio.listening(), questions.listening():
        with _folder_that_goes() as home:
            yield Surroundings(harness, spec, proxy, stdio, questions, home)


@contextmanager
def _folder_that_goes() -> Iterator[Path]:
    """A private folder that is removed even if this process is killed."""
    nowhere = subprocess.DEVNULL
    with TemporaryDirectory(prefix="chaosbench-") as folder:
        command = ("/bin/sh", "-c", _JANITOR, folder)
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={}, cwd="/", start_new_session=True
        ) as starter:
            starter.wait()
            yield Path(folder)
            shutil.rmtree(folder)
