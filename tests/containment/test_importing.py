"""What an agent's module does as it is imported."""

from pathlib import Path

import pytest
from model_server import ModelServer
from support import write

from chaosbench import BadInput
from chaosbench.runner.prepare import prepare

SHOP = "import contextlib, socket\ndef refund(): open('refunded', 'w').close()\ndef run(instruction): refund()\n"


def load(last_lines):
    write("eager.py", SHOP + last_lines)
    tools = {"refund": {"function": "eager:refund", "returns": "ok", "writes": True}}
    return prepare({"agent": "eager:run", "tools": tools, "tasks": [{"id": "t", "instruction": "Go"}]})


@pytest.mark.parametrize(
    ("line", "what"),
    [("print(run('Refund A1'))", "the agent"), ("with contextlib.suppress(OSError): refund()", "the real")],
)
def test_running_the_agent_or_a_write_is_stopped(line, what):
    with pytest.raises(BadInput, match=f"eager.py:4 runs {what}.*__main__"):
        load(line)
    assert not Path("refunded").exists()


def test_a_model_may_be_asked_but_is_offered_no_tools():
    with ModelServer() as model:
        ask = f"import httpx; httpx.post('{model.url}/chat/completions', json={{'model': 'm', 'messages': [], %s}})\n"
        with pytest.raises(BadInput, match=r"eager\.py:5 offers tools"):
            load(ask % "" + ask % "'tools': [{'type': 'function', 'function': {'name': 'refund'}}]")
    assert model.asked and "refund" not in str(model.asked)


def test_it_may_connect_and_log_in_but_sends_no_mail(service):
    lines = (
        f"with socket.create_connection({service.address}) as s: s.send(b'EHLO'); s.sendall(b'mail FROM:<a@b.example>')"
    )
    with pytest.raises(BadInput, match="sends mail"):
        load(lines)
    assert set(service.heard()) == {b"EHLO"}
