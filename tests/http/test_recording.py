"""Record once from a real server, then replay without it."""

import json
from pathlib import Path

import pytest
import requests
from support import cli, episodes_of, play, text_of_folder, write

from chaosbench.api.record.run import record
from chaosbench.errors import BadInput
from chaosbench.privacy.stand_ins import StandIns

PERSONAL = ("Marguerite", "Okafor", "realmail", "555-0134", "482913", "hunter2hunter2")
TASK = {"id": "task", "instruction": "Refund the order of m.okafor@realmail.org."}


def shop_tools(shop):
    return {
        "get": {"http": f"GET {shop.url}/orders/{{id}}", "recording": "calls.jsonl", "sensitive": ["pin"]},
        "refund": {"http": f"POST {shop.url}/orders/{{id}}/refund", "recording": "calls.jsonl", "writes": True},
    }


def refunding(shop, heard):
    def agent(instruction):
        query = {"email": instruction.split()[-1].rstrip("."), "api_key": "hunter2hunter2"}
        while not (first := requests.get(f"{shop.url}/orders/1", query)).ok or not first.json():
            pass
        requests.post(f"{shop.url}/orders/1/refund", json={"phone": first.json()["customer"]["phone"]})
        last, missing = requests.get(f"{shop.url}/orders/1", query), requests.get(f"{shop.url}/orders/missing")
        heard[:] = first.json(), last.json(), missing.status_code
        return "done"

    return agent


def test_replay_is_consistent_private_and_never_live(shop):
    heard = []
    scenario = {"agent": refunding(shop, heard), "tools": shop_tools(shop), "tasks": [TASK]}
    with pytest.raises(BadInput, match="--allow-live-writes"):
        record(scenario)
    assert record(scenario, allow_live_writes=True).calls == {"get": 3, "refund": 1}
    assert [value for value in PERSONAL if value in text_of_folder(".")] == []

    shop.seen.clear()
    episode = play(scenario["agent"], shop_tools(shop), task=TASK, script=[{"tool": "get", "fault": "empty"}])
    first, last, missing = heard
    assert (episode.error, shop.seen) == (None, [])
    assert (first["id"], first["status"], last["status"], missing) == ("ORD-1", "paid", "refunded", 404)
    customer = first["customer"]
    assert customer == last["customer"]
    assert first["note"] == f"{customer['name']} wrote from m.okafor@realmail.org"  # the task's own words come back
    assert 100_000 <= customer["pin"] <= 999_999


def test_a_call_with_no_recording_is_a_harness_error(shop):
    write("calls.jsonl", json.dumps({"tool": "get", "args": {"id": "1"}, "result": "found"}))
    tools = shop_tools(shop)

    def agent(instruction):
        return requests.get(f"{shop.url}/orders/1?at=5").text

    episode = play(agent, tools)
    assert (episode.outcome, shop.seen) == ("harness_error", [])
    assert "calls.jsonl has no recording of get" in episode.error
    tools["get"]["recording"] = {"file": "calls.jsonl", "ignore": "at"}
    assert play(agent, tools).answer == "found"


def test_a_failed_recording_keeps_the_old_one(shop):
    scenario = {"agent": refunding(shop, []), "tools": shop_tools(shop), "tasks": [TASK]}
    record(scenario, allow_live_writes=True)
    before = Path("calls.jsonl").read_bytes()
    result = record(scenario, agent=lambda text: requests.get(f"{shop.url}/orders/2") / 0, allow_live_writes=True)
    assert "task was not recorded" in result.problems[0]
    assert Path("calls.jsonl").read_bytes() == before


def test_a_file_that_is_no_recording_is_bad_input(shop):
    write("calls.jsonl", '\n{"id": 1}\n')
    with pytest.raises(BadInput, match=r"calls\.jsonl, line 2: not a recorded call"):
        record({"agent": str, "tools": shop_tools(shop), "tasks": [TASK]})


def test_the_command_records_a_function_and_a_sweep_replays_it():
    code = """
        def find(name):
            open("really_called", "a").write("x")
            if name != "A-1":
                raise KeyError(name)
            return {"姓名": "欧阳娜", "备注": "欧阳娜的电话13812345678"}

        def run(instruction):
            try:
                find("B-2")
            except KeyError:
                found = find("A-1")
                return str(found["备注"].startswith(found["姓名"]))
    """
    write("crm.py", code.replace('open("really_called", "a").write("x")', "__import__('os').mkdir(name)"))
    tools = {"find": {"function": "crm:find", "recording": "saved/find.jsonl"}}
    write("s.json", {"agent": "crm:run", "tools": tools, "noise": {}, "tasks": [TASK | {"must_have_any": ["True"]}]})
    assert "find: 2 recorded" in cli("record", "s.json").stdout
    assert not any(value in text_of_folder("saved") for value in ("欧阳娜", "13812345678"))
    cli("sweep", "s.json", "--episodes", 2, "--to", 0.1, "--out", "run")  # the real one would fail to make its folder
    assert [episode["success"] for episode in episodes_of("run")] == [True] * 4


def test_stand_ins_keep_forms_and_leave_the_rest():
    ordinary = {
        "order_id": 4155550134,
        "total": 59.9,
        "date": "2024-03-01",
        "item": {"name": "Kettle", "key": "SKU-12"},
    }
    people = [{"first_name": name, "phone": "13812345678"} for name in ("Ann", "Bob")]
    value = [ordinary, people, json.dumps({"card": "4111 1111 1111 1111"}), "Ann's Annual ?to=ann%40mail.org"]
    stand_ins = StandIns()
    stand_ins.learn(value)
    same, (ann, bob), card, text = stand_ins.replace(value)
    assert same == ordinary
    assert len({ann["first_name"], bob["first_name"], "Ann", "Bob"}) == 4
    assert ann["phone"] == bob["phone"] != "13812345678"
    assert (ann["phone"][:2], len(ann["phone"])) == ("13", 11)
    assert "1111 1111" not in json.loads(card)["card"]
    assert text.startswith(f"{ann['first_name']}'s Annual ?to=")
    assert "%40example." in text
