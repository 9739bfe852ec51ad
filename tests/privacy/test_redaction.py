import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, text_of_folder, write

from chaosbench import BadInput, sweep
from chaosbench.analysis.context import new_context
from chaosbench.privacy.redact import DIGEST_LENGTH, Redactor
from chaosbench.scenario.policy import read_policy
from chaosbench.scenario.task_append import saved_tasks

redactor = Redactor(["name"])
KEY = "sk-" + "proj-Ab3dEf6hIj9lMn2pQr5t"
PRIVATE = [
    "kim.o'neil+shop@mail.example.co.uk",
    "kim%40example.com",
    "13812345678",
    "+86 138-1234-5678",
    "010-62345678",
    "(415) 555-0134",
    "415.555.0134x12",
    "+44 20 7946 0958",
    "4111 1111 1111 1111",
    "378282246310005",
    "DE89 3704 0044 0532 0130 00",
    "GB82WEST12345698765432",
    "FR1420041010050500013M02606",
    "NL91ABNA0417164300",
    "078-05-1120",
    "11010519491231002X",
    "203.0.113.7",
    "2001:db8::8a2e:370:7334",
    KEY,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
]
READABLE = [
    "ORD-1001",
    "ORD-4155550134",
    "order 4111111111111111",
    "订单号13812345678",
    "2026-03-10 14:05:09",
    "2026-03-10T14:05:09.123456+08:00",
    "10.03.2026",
    "1234567.89",
    "$1,234,567",
    "1 234 567 890",
    "1767225600000",
    "550e8400-e29b-41d4-a716-446655440000",
    '{"total_tokens": 300, "key": "refund-ORD-1"}',
    "v1.2.3",
    "The password is wrong",
    "A password is 8-64 characters",
    "密码为8-16位",
    '{"pwd": "/srv/app"}',
    "http://localhost:${PORT}/@acme/ui",
    "http://localhost:8080/@kim",
]


@pytest.mark.parametrize("value", PRIVATE)
@pytest.mark.parametrize("frame", ["see {}.", "请看{}谢谢", '{{"a":"x\\n{}"}}', "2026-03-10 {}", "{0} {0}"])
def test_private_values_are_masked_wherever_they_stand(value, frame):
    masked = redactor.text(frame.format(value))
    assert not re.search(r"\w{4}", re.sub(r"\[\w+:\w{8}\]|2026|请看|谢谢", " ", masked)), masked


@pytest.mark.parametrize(
    "frame",
    [
        "Authorization: Basic {}",
        "{{'Cookie': 'id={}'}}",
        '{{"x-api-key": "{}"}}',
        "https://h.example/?access_token={}&page=2",
        "postgres://app:{}@db/shop",
        "postgres://app:p@{}@db/shop",
        "https://app:{}/x@db.example/shop",
        "my password is {}.",
        "我的密码是{}，谢谢",
        "{{'pwd': '{0}', 'passphrase': '{0}', 'Ocp-Apim-Subscription-Key': '{0}'}}",
        "my password: {}",
        "密码：{}",
        '"{{\\"name\\": \\"{}\\"}}"',
        "-----BEGIN PRIVATE KEY-----\n{}",
    ],
)
def test_values_are_masked_by_where_they_stand(frame):
    assert "hunter2" not in redactor.text(frame.format("hunter2"))


@pytest.mark.parametrize("text", READABLE)
def test_ids_dates_and_amounts_stay_readable(text):
    assert redactor.text(text) == text


def test_masks_are_stable_distinct_and_keyed():
    first, again, other = redactor.text("a@example.com a@example.com b@example.com").split()
    assert first == again != other
    assert Redactor(key=b"another").text("a@example.com") != first


def test_escaped_chinese_hides_nothing():
    assert redactor.digests([json.dumps("张三的电话13812345678")], {"张三": "name"})[0].count("[") == 2


@given(value=st.sampled_from(PRIVATE), at=st.integers(440, 510))
def test_a_value_is_masked_before_the_digest_is_cut(value, at):
    [digest] = redactor.digests([f"{'.' * at} {value} {'.' * 5000}"])
    assert len(digest) <= DIGEST_LENGTH
    assert re.fullmatch(r"[. …]*", re.sub(r"\[\w*:?\w*\]?", "", digest))


@given(st.lists(st.text(st.characters(exclude_characters="\0") | st.sampled_from("0123456789@.-+ :\\u"), max_size=60)))
def test_any_texts_give_the_same_digests_together_and_alone(texts):
    digests = redactor.digests(texts)
    assert digests == [redactor.text(text) for text in texts]
    "".join(digests).encode()


def test_planted_secrets_reach_no_file_and_no_terminal():
    planted = {route: f"{route}.person@example.com" for route in ("said", "sent", "got", "raised", "logged", "noted")}
    write(
        "agent.py",
        f"""
        import logging, os, subprocess
        print("loading with {KEY}")
        def run(instruction, tools):
            found = tools["find"](email="{planted["sent"]}", headers={{"Authorization": "Bearer opaque-credential"}})
            logging.error("%s %s {planted["logged"]} %s", instruction, found, os.environ["SHOP_API_KEY"])
            subprocess.run(["echo", instruction])
            raise RuntimeError("https://h.example/?key=query-credential {planted["raised"]} for Wang Xiaoming")
        """,
    )
    task = {"id": 1, "instruction": f"I am Wang Xiaoming, {planted['said']}, key {KEY}", "notes": planted["noted"]}
    find = {
        "returns": {"holder": "Wang Xiaoming", "to": planted["got"], "password": "plain-word"},
        "sensitive": "holder",
    }
    write(
        "chaosbench.yaml",
        {
            "agent": "agent:run",
            "tasks": [task],
            "tools": {"find": find},
            "noise": {"tool": "wrong_type"},
            "allow_commands": "echo",
        },
    )
    done = cli("sweep", "--episodes", 5, "--out", "run", env={"SHOP_API_KEY": "environment-credential"})
    seen = done.stdout + done.stderr + text_of_folder("run")
    assert "RuntimeError" in seen
    assert [value for value in (*planted.values(), KEY, "-credential", "Xiaoming", "plain-word") if value in seen] == []


@pytest.mark.parametrize(
    "unit",
    [
        "1",
        "1 ",
        "1.",
        "a",
        "a.",
        "a@",
        "%40",
        ":",
        "://",
        "\\",
        '"',
        "token=",
        "name:'",
        "eyJ",
        "DE89 ",
        "[a:",
        "://a:",
        "密码是",
    ],
)
def test_a_long_hostile_text_is_masked_to_its_end(unit):
    """At this length, time that grows with its square would pass the suite's limit on a test."""
    assert "kim@" not in redactor.text(unit * (300_000 // len(unit)) + " kim@example.com")


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        *((name, "hunter22", True) for name in ("PGPASSWORD", "SHOP_API_KEY_2", "SECRET_KEY_BASE", "DB_PASS")),
        ("SHOP_KEY", "a-long-credential", True),
        ("JIRA_ISSUE_KEY", "PROJ-123", False),
        ("TOKEN_MODEL", "gpt-4o", False),
        ("AUTH_MODE", "oauth2-with-pkce", False),
        ("KEY_SPACE", "customer", False),
        ("MAX_TOKENS", "100000", False),
    ],
)
def test_a_variable_is_masked_if_it_is_named_and_shaped_like_a_key(name, value, is_masked, monkeypatch):
    monkeypatch.setenv(name, value)
    assert (value not in Redactor().text(f"with {value}")) == is_masked


def test_credentials_that_a_command_is_given_reach_no_file(monkeypatch):
    monkeypatch.setenv("VAULTED", "planted-3")
    command = ["sh", "-c", 'echo "refused $1 $SHOP_TOKEN $SHOP_CRED" >&2; exit 1', "--api-key", "planted-1"]
    agent = {"command": command, "env": {"SHOP_TOKEN": "planted-2", "SHOP_CRED": "${VAULTED}"}}
    sweep({"agent": agent, "tasks": [{"id": 1, "instruction": "Hi"}]}, start=0, stop=0, episodes=1, out="run")
    assert "refused" in text_of_folder("run") and "planted" not in text_of_folder("run")


def test_this_machines_own_address_stays_readable():
    assert redactor.text("Write it as http://127.0.0.1:8000") == "Write it as http://127.0.0.1:8000"


def test_a_message_about_a_file_masks_what_it_quotes():
    write("policy.yaml", f"version: [{KEY}, 13812345678")
    write("tasks.csv", f'id,instruction,must_not_have\n1,Hi,"{KEY}, kim@example.com"')
    for read in (lambda: read_policy(Path("policy.yaml"), new_context()), lambda: saved_tasks("tasks.csv")):
        with pytest.raises(BadInput) as bad:
            read()
        assert not re.search("Ab3dEf|1381234|kim@", str(bad.value))


def test_the_plan_shows_a_command_without_its_credentials():
    agent = {"command": ["echo", "--api-key", "planted-1"]}
    write("chaosbench.yaml", {"agent": agent, "tasks": [{"id": 1, "instruction": "Hi"}]})
    shown = cli("check", "--no-run").stdout
    assert "--api-key" in shown and "planted" not in shown
