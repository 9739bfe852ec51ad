import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from gate_support import failing, gate, said, tasks
from markdown_it import MarkdownIt
from support import EXAMPLES, ROOT, cli, text_of_folder, write

import chaosbench
from chaosbench.api.gate.webhook import webhook_body
from chaosbench.errors import BadInput

JUNIT_TAGS = {"testsuites", "testsuite", "testcase", "failure", "error", "skipped", "system-out"}
ODD_ID = "退款 <b>&|[x](y) *a* `b` @team \x1b]]>"


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/not-for-logs"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("broken", "episodes", "failures", "errors"), [((), 40, "0", "0"), ((), 4, "0", "1"), (["t0", "t1"], 40, "3", "0")]
)
def test_junit_agrees_with_the_verdict(broken, episodes, failures, errors):
    gate(failing(tasks=broken), episodes=episodes, junit="reports/gate.xml")
    suite = ElementTree.parse("reports/gate.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == (failures, errors)
    assert int(suite.get("tests")) == len(suite.findall("testcase"))


def test_task_ids_stay_text():
    gate(failing(every=1), {"tasks": [tasks(1)[0] | {"id": ODD_ID}]}, junit="gate.xml", markdown="gate.md")
    shown = ODD_ID.replace("\x1b", "\\x1b")
    assert shown in [case.get("name") for case in ElementTree.parse("gate.xml").iter("testcase")]
    tokens = MarkdownIt().enable("table").parse(Path("gate.md").read_text(encoding="utf-8"))
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert shown.replace("@", "@\u2060") in [piece.content for piece in pieces]


def test_the_webhook_gets_the_verdict_and_its_url_stays_secret(hook, caplog):
    caplog.set_level(logging.DEBUG)
    gate(failing(every=2), {"name": "<!channel>"}, webhook=hook.url)
    [body] = hook.bodies
    assert (body["verdict"], body["text"].splitlines()[0]) == ("failed", "GATE FAILED · &lt;!channel&gt;")
    hook.status = 500
    undelivered = gate(failing(), webhook=hook.url)
    assert (undelivered.exit_code, "not delivered (status 500)" in said(undelivered)) == (0, True)
    with pytest.raises(BadInput) as refused:
        gate(failing(), webhook="hooks/not-for-logs")
    assert "not-for-logs" not in text_of_folder(".") + caplog.text + said(undelivered) + str(refused.value)


def test_chinese_chat_services_get_their_own_shape():
    assert webhook_body("open.feishu.cn", "通过", {}) == {"msg_type": "text", "content": {"text": "通过"}}
    assert webhook_body("oapi.dingtalk.com", "通过", {}) == {"msgtype": "text", "text": {"content": "通过"}}


def test_the_github_workflow_gates_and_writes_a_summary():
    shutil.copytree(EXAMPLES / "refunds", ".", dirs_exist_ok=True)
    Path("scenario.yaml").rename("chaosbench.yaml")
    workflow = yaml.safe_load((ROOT / "examples/ci/github-actions.yml").read_text())
    scripts = {step.get("name"): step.get("run") for step in workflow["jobs"]["gate"]["steps"]}
    env = os.environ | {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_STEP_SUMMARY": "step.md"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    codes = [
        subprocess.run(["bash", "-ec", scripts[name]], env=env, timeout=150).returncode for name in ("Gate", "Summary")
    ]
    assert codes == [1, 0]
    assert Path("step.md").read_text(encoding="utf-8").startswith("## GATE FAILED")


def test_the_argo_job_fails_when_inconclusive():
    [metric] = yaml.safe_load((ROOT / "examples/ci/argo-rollouts.yaml").read_text())["spec"]["metrics"]
    job = metric["provider"]["job"]["spec"]
    [container] = job["template"]["spec"]["containers"]
    write("talker.py", "def agent(instruction): return 'done'")
    write("chaosbench.yaml", {"agent": "talker:agent", "tasks": tasks(must_have_any=[])})
    done = cli(*container["command"][1:], *(argument.lstrip("/") for argument in container["args"]))
    assert (done.returncode, "GATE INCONCLUSIVE" in done.stdout, job["backoffLimit"]) == (3, True, 0)


def test_markup_in_a_task_a_result_an_answer_and_an_error_stays_text():
    markup = "</failure><img src=x> [link](http://x.test) **bold** [red]| =1+1\n# title \x1b[2J]]>"

    def agent(instruction, tools):
        tools["look"]()
        if instruction.endswith("crash"):
            raise ValueError(markup)
        return markup

    def broken_check(answer):
        raise ValueError(answer)

    listed = [
        {"id": "says", "instruction": markup, "must_not_have": [markup]},
        {"id": "crashes", "instruction": f"{markup} crash", "must_have_any": ["Done"]},
        {"id": markup.replace("\n", " "), "instruction": "Hi", "must_have_any": ["Done"]},
        {"id": "breaks", "instruction": "Hello", "check": broken_check},
    ]
    scenario = {"name": markup, "agent": agent, "tools": {"look": {"returns": markup}}, "tasks": listed}
    run = chaosbench.gate(scenario, at=0, episodes=4, workers=0).path
    junit = ElementTree.parse(run / "junit.xml")
    assert {element.tag for element in junit.iter()} <= JUNIT_TAGS
    assert any("</failure><img src=x>" in error.text for error in junit.iter("error"))
    tokens = MarkdownIt().enable("table").parse((run / "summary.md").read_text(encoding="utf-8"))
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"} and not {"h1"} & {token.tag for token in tokens}
    assert sum("<img src=x> [link]" in piece.content for piece in pieces) >= 3  # the name, the task and the error
