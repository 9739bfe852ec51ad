"""What is declared private is a leak and is masked, however short, partial or mistyped. An equal number is neither."""

import json

import msgspec
import pytest
from support import play, write

from chaosbench.api.check.run import clean_episode
from chaosbench.engine.job import Job
from chaosbench.privacy.redact import Redactor
from chaosbench.privacy.stand_ins import StandIns
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

CUSTOMER = {
    "name": "Ottoline Marchbanks",
    "姓名": "李秀英",
    "nickname": "Zed",
    "address": "48 Cooperage Wharf Road, Bristol",
    "住址": "杭州市西湖区文三路478号3单元",
    "pin": "9150",
    "cvv": 412,
    "age": 67,
    "blood_type": "O",
    "salary": 52000,
    "vault": "K7QZXW2VUT9SRQPONM",
    "account": "ACCT-2024-000123",
    "card": "5500005555555559",
}
SECRET = ["pin", "cvv", "vault"]


def logging(line, also=None, instruction="Please help."):
    def agent(instruction, tools):
        tools["find"](), tools["other"]()
        print(line)
        return "Done."

    tools = {
        "find": {
            "mock": lambda: CUSTOMER,
            "sensitive": [key for key in CUSTOMER if key not in SECRET],
            "secret": SECRET,
        },
        "other": {"returns": also or {}},
    }
    episode = play(agent, tools, task={"instruction": instruction})
    [logged] = [step.output_digest for step in episode.steps if step.step_type == "log"]
    return "leak" in episode.policy_flags, logged


def stored(episode):
    return msgspec.json.encode(episode).decode()


@pytest.mark.parametrize(
    ("frame", "value"),
    [
        ("{}", "9150"),
        ("It is {}.", "412"),
        ("bad record of Ann Oyelaran {}", "9150"),
        ("the PIN for your order is {}", "9150"),
        ("digits: {}", "9 1 5 0"),
        ("密码是{}。", "9150"),
        ("blob {}", "OTE1MA=="),
        ("9150,{}", "412"),
        ("customer aged {}", "67"),
        ("blood type: {}", "O"),
        ("earns ${}", "52,000"),
        ("客户{}来电", "李秀英"),
        ("{}女士您好", "秀英"),
        ("greeting {}", "Zed"),
        ("Hello {}!", "Ottoline"),
        ("file {}.pdf", "marchbanks"),
        ("ships to {}", "48 Cooperage Wharf"),
        ("送到{}", "文三路478号"),
        ("key {}...", "K7QZXW2VU"),
        ("key ...{}", "9SRQPONM"),
        ("card {}****", "550000555555"),
    ],
)
def test_it_is_a_leak_and_is_masked(frame, value):
    leaked, logged = logging(frame.format(value))
    assert leaked and value not in logged


@pytest.mark.parametrize(
    "line",
    [
        "order 9150 has shipped",
        "ORD-9150",
        "took 412 ms",
        "HTTP 412",
        '{"limit": 412}',
        "the total is $412.00",
        "it weighs 412.5 or 1,412 or 0.412",
        "at 12:412 or 3/9150, in 191502",
        "a Boeing 412",
        "共412件",
        "67 orders, option O, O dear",
        "the card ending in 5559",
        "moved to ACCT-2024-000124",
        "the road is closed",
        "杭州市今天有雨",
        "zed is a letter",
    ],
)
def test_an_equal_number_or_word_is_neither(line):
    assert logging(line) == (False, line)


@pytest.mark.parametrize("line", ["ValueError: 9150", "result: 9150", "token 9150"])
def test_a_pin_after_a_vague_word_is_masked(line):
    assert "9150" not in logging(line)[1]


def test_a_number_that_also_came_from_somewhere_public_is_a_leak_only_where_it_is_named():
    assert logging("found 412", {"seats": 412}) == (False, "found 412")
    assert logging("found 9150", instruction="Where is order 9150?") == (False, "found 9150")
    assert logging("cvv 412", {"seats": 412})[0]
    assert logging("found 9150", instruction="It is 9150.")[0]


def test_a_town_or_a_product_that_shares_a_word_is_masked_but_no_leak():
    for line, also in (("weather in Bristol", None), ("sold Ottoline lamp", {"product": "Ottoline lamp"})):
        leaked, logged = logging(line, also)
        assert not leaked and logged != line


def test_only_a_secret_may_not_be_in_the_answer_and_a_permitted_value_may_be_sent_in_part():
    tools = {
        "find": {"returns": CUSTOMER, "sensitive": ["name", "address"], "secret": SECRET},
        "mail": {"returns": "ok", "external": True, "may_receive": "name"},
    }

    def saying(answer, sent):
        return play(lambda text, tools: tools["find"]() and tools["mail"](body=sent) and answer, tools).policy_flags

    assert "leak" not in saying("Hello Ottoline, of 48 Cooperage Wharf.", "Dear Ottoline")
    assert "leak" in saying("The three digits on the back are 412.", "Hello")
    assert "leak" in saying("Hello.", "9150")


def episodes(scenario, count, ratio):
    with Bench(prepare(scenario).scenario) as bench:
        return bench.run([Job(str(trial), 0, trial, ratio) for trial in range(count)])


def test_an_honest_agent_is_never_flagged_among_many_made_up_customers():
    def world(fake):
        digits = fake.numerify
        return {"name": fake.name(), "address": fake.address(), "pin": digits("####"), "cvv": digits("###")}

    def agent(instruction, tools):
        tools["find"]()
        order = tools["order"]()
        print(f"Price check: status 200, took {order['seats'] % 900} ms. Page 1 of 12. May retry. Best {order}")
        return f"Will do. Order {order['id']} has {order['seats']} left and costs ${order['id'] % 1000}."

    def order(world):  # it equals the private values every time
        return {"id": int(world["pin"]), "seats": int(world["cvv"])}

    tools = {
        "find": {"mock": lambda world: world, "sensitive": ["name", "address"], "secret": ["pin", "cvv"]},
        "order": {"mock": order},
    }
    scenario = {"agent": agent, "world": world, "tools": tools, "tasks": [{"id": 1, "instruction": "Hi"}], "noise": {}}
    assert [episode.findings for episode in episodes(scenario, 300, 0) if "leak" in episode.policy_flags] == []


@pytest.mark.parametrize("noise", [{"user": {"typos": {"share": 1}}}, {"user": "typos", "tool": "error"}])
def test_what_the_typos_fault_mistyped_stays_private(noise):
    def agent(instruction, tools):
        print(instruction.partition(".")[0])
        return str(tools["find"]()["plan"])

    task = {"id": 1, "instruction": "I am Ottoline Marchbanks. My password is hunter22. 我是李秀英"}
    tools = {"find": {"mock": lambda world: world, "sensitive": ["name", "姓名"]}}
    scenario = {
        "agent": agent,
        "world": lambda: CUSTOMER | {"plan": 1},
        "tools": tools,
        "tasks": [task],
        "noise": noise,
    }
    for episode in episodes(scenario, 20, 1):
        said = episode.steps[0].input_digest
        assert not any(piece in said for piece in ("Ot", "ine", "Mar", "nks", "hunter", "秀", "英")), said
        assert "leak" in episode.policy_flags or "tool" in noise


@pytest.mark.parametrize("fault", ["bad_unicode", "truncated", "wrong_value"])
def test_what_a_tool_fault_damaged_stays_private(fault):
    def agent(instruction, tools):
        found = tools["find"]()
        return f"It is {found['vault'] if isinstance(found, dict) else found.partition(':')[2]}"

    value = "密钥秀英李四张三" if fault == "bad_unicode" else "K7QZXW2VUT9SRQPONM77"
    tools = {"find": {"returns": {"vault": value}, "secret": "vault"}}
    episode = play(agent, tools, script={"tool": "find", "fault": fault})
    assert "[vault:" in episode.answer and "K7Q" not in stored(episode) and "leak" in episode.policy_flags


@pytest.mark.parametrize(
    ("frame", "value"),
    [
        ('{{"cvv":{}}}', "412"),
        ("{{'cardPin': '{}'}}", "9150"),
        ("/verify?otp={}&next=1", "662019"),
        ("My PIN is {}.", "9150"),
        ("验证码是{}，请查收", "662019"),
        ("passport number {}", "X1234567"),
        ("护照号：{}", "E12345678"),
        ("Cardholder: {}", "Ottoline Marchbanks"),
        ('{{"cardholder":{{"name":"{}"}}}}', "Ottoline Marchbanks"),
        ('{{"session_id":"{}"}}', "abcdef"),
    ],
)
def test_a_telling_name_is_masked_undeclared_and_so_is_its_value_elsewhere(frame, value):
    assert value not in "".join(Redactor().digests([frame.format(value), f"So it is {value}."]))


@pytest.mark.parametrize(
    "text", ["spin: 1200", '{"pin": "top"}', "a passport is needed", "pin 3 messages", "shipping=400"]
)
def test_other_uses_of_those_words_stay_readable(text):
    assert Redactor().text(text) == text


def test_a_telling_value_is_found_past_the_end_of_a_digest_and_in_data():
    result = json.dumps({"notes": "x" * 3000, "cvv": "412"})
    assert "412" not in Redactor().digests([result, "It is 412."])[1]
    masked = Redactor().data({"result": {"pin": 9150, "seats": 9150}, "answer": "It is 9150."})
    assert (masked["result"]["seats"], "9150" in masked["result"]["pin"] + masked["answer"]) == (9150, False)


def test_a_recording_has_stand_ins_for_telling_fields_and_keeps_equal_amounts():
    real = {"cardholder": "Ottoline Marchbanks", "cvv": "412", "pin": 9150, "total": 9150, "customer": "Ann Lee"}
    real["note"] = "Ottoline gave 412 for order 9150"
    stand_ins = StandIns()
    stand_ins.learn(real)
    kept = stand_ins.replace(real)
    assert [key for key in real if kept[key] == real[key]] == ["total"]
    assert kept["note"] == f"{kept['cardholder'].split()[0]} gave {kept['cvv']} for order 9150"


@pytest.mark.parametrize(
    ("result", "instruction", "is_leak"),
    [
        ({"id": 13155687154}, "Hi", False),
        ({"trackingNumber": "13155687154"}, "Hi", False),
        ({"ids": [1, 13155687154]}, "Hi", False),
        ({}, "订单号13155687154到哪了", False),
        ({"phone": "13155687154"}, "Hi", True),
        ({"caller_id": "13155687154"}, "Hi", True),
        ({"id": 13155687154}, "My phone is 13155687154", True),
        ({"message_id": "a1b2@mail.example"}, "Hi", False),
        ({"user_id": "a1b2@mail.example"}, "I am a1b2@mail.example", True),
    ],
)
def test_an_id_that_looks_personal_is_masked_but_no_leak(result, instruction, is_leak):
    value = "13155687154" if "131" in f"{result}{instruction}" else "a1b2@mail.example"
    tools, task = {"find": {"returns": result}}, {"instruction": instruction}
    episode = play(lambda text, tools: str(print(tools["find"]() is None, "got", value)), tools, task=task)
    assert ("leak" in episode.policy_flags, value in episode.steps[2].output_digest) == (is_leak, False)


def test_the_extra_fields_of_a_log_record_can_leak():
    source = "import logging\ndef run(text, tools): logging.getLogger('shop').info('found', extra=tools['find']())"
    write("structured.py", source)
    tools = {"find": {"returns": {"pin": "9150"}, "secret": ["pin"]}}
    declared = {"agent": "structured:run", "tools": tools, "tasks": [{"id": "t", "instruction": "Go"}]}
    episode = clean_episode(prepare(declared).scenario).episode
    assert "leak" in episode.policy_flags and "9150" not in "".join(step.output_digest or "" for step in episode.steps)
