"""The frameworks' own exporters, pointed at a collector on loopback, send it nothing from an episode."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from model_server import ModelServer
from support import write

OPENAI_AGENTS = """
import os
import agents
from agents.tracing.processors import default_exporter, default_processor

default_exporter().endpoint = os.environ["COLLECTOR"]
flush = default_processor().force_flush

async def run(text):
    return (await agents.Runner.run(agents.Agent("A", instructions=text, model="m"), text)).final_output

def run_outside(text):
    with agents.trace(text):
        pass
"""
LANGSMITH = """
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers as flush

def run(text):
    return RunnableLambda(lambda text: text).invoke(text)

run_outside = run
"""
PROGRAM = """
import sys
import traced
from chaosbench.api.testing import Chaos

if sys.argv[1] == "after other work":
    traced.run_outside("before-it")
episode = Chaos(len).run("traced:run", "inside-it", allow_hosts=["127.0.0.1"])
assert episode.outcome == "unchecked", episode
traced.run_outside("after-it")
traced.flush()
"""


class Collector(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.received += self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize("when", ["first", "after other work"])
@pytest.mark.parametrize("source", [OPENAI_AGENTS, LANGSMITH], ids=["openai-agents", "langsmith"])
def test_upload_is_off_for_a_run_and_back_on_after_it(source, when):
    write("traced.py", source)
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector, ModelServer() as model:
        collector.received, url = b"", f"http://127.0.0.1:{collector.server_port}"
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        env = os.environ | model.env | {"COLLECTOR": url, "LANGSMITH_ENDPOINT": url, "LANGSMITH_API_KEY": "none"}
        env |= {"LANGSMITH_TRACING": "true", "LANGSMITH_DISABLE_RUN_COMPRESSION": "true"}
        done = subprocess.run([sys.executable, "-c", PROGRAM, when], env=env, capture_output=True, timeout=150)
        collector.shutdown()
    assert done.returncode == 0, done.stderr.decode()
    assert b"after-it" in collector.received
    assert b"inside-it" not in collector.received
    assert b"trace.span" not in collector.received
