import base64
import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from gate_support import failing, gate, said

from chaosbench.api.gate.webhook import SIGNING_SECRET, post_webhook, webhook_body

TOKEN, SECRET = "tok3n-of-the-bot", "SEC-of-the-bot"
DINGTALK, FEISHU = f"/robot/send?access_token={TOKEN}", f"/open-apis/bot/v2/hook/{TOKEN}"
WECOM = f"/cgi-bin/webhook/send?key={TOKEN}"


@pytest.fixture
def bot():
    """A server on loopback. Its `answer` is given the query and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = server.answer(dict(parse_qsl(urlsplit(self.path).query)), body)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def signed(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


def dingtalk(query, body):
    assert (query["access_token"], body["text"]) == (TOKEN, {"content": "FAILED"})
    stamp = int(query.get("timestamp", 0))
    is_right = query.get("sign") == signed(SECRET, f"{stamp}\n{SECRET}") and abs(stamp / 1000 - time.time()) < 3600
    return {"errcode": 0, "errmsg": "ok"} if is_right else {"errcode": 310000, "errmsg": "sign not match"}


def feishu(query, body):
    assert body["content"] == {"text": "FAILED"}
    stamp = int(body.get("timestamp", 0))
    is_right = body.get("sign") == signed(f"{stamp}\n{SECRET}", "") and abs(stamp - time.time()) < 3600
    return {"code": 0, "msg": "success"} if is_right else {"code": 19021, "msg": "sign match fail"}


@pytest.mark.parametrize(("path", "answer"), [(DINGTALK, dingtalk), (FEISHU, feishu)])
def test_a_bot_that_demands_a_signature_gets_one(bot, monkeypatch, path, answer):
    bot.answer = answer
    assert SIGNING_SECRET in post_webhook(bot.origin + path, "FAILED", {})
    monkeypatch.setenv(SIGNING_SECRET, "another")
    assert "refused with code" in post_webhook(bot.origin + path, "FAILED", {})
    monkeypatch.setenv(SIGNING_SECRET, SECRET)
    assert post_webhook(bot.origin + path, "FAILED", {}) is None


def test_a_refusal_with_status_200_is_reported_without_the_token(bot):
    bot.answer = lambda query, _: {"errcode": 93000, "errmsg": f"invalid webhook url, key {query['key']}"}
    told = said(gate(failing(), webhook=bot.origin + WECOM))
    assert "not delivered (refused with code 93000: invalid webhook url" in told
    assert TOKEN not in told


@pytest.mark.parametrize("reply", [b"ok", b"", b"\xff", [], {"code": 200, "msg": "ok"}, {"errcode": 0}])
def test_other_servers_answers_are_no_refusal(bot, reply):
    bot.answer = lambda *_: reply
    assert post_webhook(f"{bot.origin}/hook", "FAILED", {}) is None


def test_text_stays_readable_fits_and_mentions_nobody():
    def wecom(text):
        return webhook_body("qyapi.weixin.qq.com", text, {})["text"]["content"]

    assert wecom("R&D bot\nsuccess 71% < 90%") == "R&D bot\nsuccess 71% < 90%"
    assert "<" not in wecom('<@all> <at user_id="all"></at> <a href="x">')
    assert 1900 < len(wecom("😀" * 900).encode()) <= 2048
    assert webhook_body("hooks.slack.com", "<!channel>", {})["text"] == "&lt;!channel&gt;"
