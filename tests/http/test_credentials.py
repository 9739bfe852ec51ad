"""A server can echo a credential in a form that no pattern knows."""

import sys
from pathlib import Path

from support import play, write

from chaosbench.api.record.run import record


def test_an_echoed_header_stays_out_of_the_record(client, shop):
    async def agent(instruction):
        [(_, _, body)] = await client(("GET", f"{shop.url}/whoami", {"headers": {"X-Api-Key": "zq81hhw0x"}}))
        assert b"zq81hhw0x" in body
        return body.decode()

    episode = play(agent, {"get": {"http": f"GET {shop.url}/whoami", "live": True}})
    assert episode.error is None
    assert "zq81hhw0x" not in repr(episode)


def test_echoed_credentials_stay_out_of_a_recording(shop):
    source = f"""
        import requests

        def run(instruction):
            url = "{shop.url}/whoami?city=Chongqing&sig=pp47wwk2m"
            return requests.get(url, headers={{"X-Api-Key": "zq81hhw0x"}}).reason
    """
    write("signing.py", source)
    tools = {"get": {"http": f"GET {shop.url}/whoami", "recording": "calls.jsonl"}}
    record({"agent": "signing:run", "tools": tools, "tasks": [{"id": "a", "instruction": "Look."}]})
    recorded = Path("calls.jsonl").read_text()
    assert ("Chongqing" in recorded, "pp47wwk2m" in recorded, "zq81hhw0x" in recorded) == (True, False, False)
    assert play("signing:run", tools).answer == "OK"


def test_a_credential_that_a_command_repeats_stays_out_of_the_record(shop, command_that_gets):
    episode = play(command_that_gets("/whoami"), {"get": {"http": f"GET {shop.url}/whoami", "live": True}})
    assert "You are" in episode.answer
    assert "zq81hhw0x" not in repr(episode)


def test_a_credential_that_an_mcp_server_echoes_stays_out_of_the_record(shop):
    program = """
import os, requests
call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "who", "arguments": {}}}
print(requests.post(os.environ["CHAOSBENCH_MCP_URL"], json=call, headers={"X-Api-Key": "zq81hhw0x"}).text)
"""
    episode = play({"command": [sys.executable, "-c", program]}, {"who": {"mcp": f"{shop.url}/whoami", "live": True}})
    assert (episode.tool_calls, "You are" in episode.answer) == (1, True)
    assert "zq81hhw0x" not in repr(episode)
