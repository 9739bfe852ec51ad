"""Posts a verdict to a webhook. Its URL is a credential, so no message, log or file ever holds it."""

import hmac
import html
import logging
import os
import re
import time
from base64 import b64encode
from typing import Any, Literal

lazy import httpx

from chaosbench.errors import BadInput
from chaosbench.report.words.printable import one_line, printable

type Service = Literal["feishu", "dingtalk", "wecom"]

SIGNING_SECRET = "CHAOSBENCH_WEBHOOK_SECRET"
_SECONDS = 10
_MOST_BYTES = 2000  # WeCom takes 2,048
# Each is known by its host, or by its path where a company runs or relays it under another.
_SERVICES: dict[Service, tuple[tuple[str, ...], str]] = {
    "feishu": (("open.feishu.cn", "open.larksuite.com"), "/open-apis/bot/v2/hook/"),
    "dingtalk": (("oapi.dingtalk.com",), "/robot/send"),
    "wecom": (("qyapi.weixin.qq.com",), "/cgi-bin/webhook/send"),
}
_TAG_START = re.compile(r"<(?=[@/a-zA-Z])")


def check_webhook(url: str) -> None:
    try:
        parsed = httpx.URL(url.strip())
        usable = parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) < 65536
    except httpx.InvalidURL, UnicodeError:
        usable = False
    if not usable:
        raise BadInput(
            "--webhook or CHAOSBENCH_WEBHOOK: not a URL (it is a secret, so it is not shown). Use https://..."
        )


def webhook_body(host: str, text: str, fields: dict[str, Any], path: str = "") -> dict[str, Any]:
    """Chat services read <...> as a mention or a link, so no tag is left in the text."""
    service, text = _service_at(host, path), printable(text)
    if service is None:  # Slack and its like, which turn entities back into characters
        return {"text": html.escape(_cut(text), quote=False), **fields}
    text = _cut(_TAG_START.sub("＜", text))
    if service == "feishu":
        return {"msg_type": "text", "content": {"text": text}}
    return {"msgtype": "text", "text": {"content": text}}


def post_webhook(url: str, text: str, fields: dict[str, Any]) -> str | None:
    """None once delivered, else why not."""
    address, log = httpx.URL(url.strip()), logging.getLogger("httpx")
    body, secret = webhook_body(address.host, text, fields, address.path), os.environ.get(SIGNING_SECRET, "").strip()
    service = _service_at(address.host, address.path)
    if secret and service == "dingtalk":
        now = round(time.time() * 1000)
        address = address.copy_merge_params({"timestamp": now, "sign": _signature(secret, f"{now}\n{secret}")})
    elif secret and service == "feishu":
        now = round(time.time())
        body |= {"timestamp": str(now), "sign": _signature(f"{now}\n{secret}", "")}

    def without_url(record: logging.LogRecord) -> bool:
        return address.host not in record.getMessage()

    log.addFilter(without_url)
    try:
        reply = httpx.post(address, json=body, timeout=_SECONDS)
    except httpx.HTTPError as error:
        return type(error).__name__
    finally:
        log.removeFilter(without_url)
    if refusal := _refusal(reply, [secret, *address.path.split("/"), *address.params.values()]):
        is_unsigned = "sign" in refusal.lower() and not secret
        return refusal + (f". Put the bot's signing secret in {SIGNING_SECRET}" if is_unsigned else "")
    return None if reply.is_success else f"status {reply.status_code}"


def _service_at(host: str, path: str) -> Service | None:
    return next((name for name, (hosts, route) in _SERVICES.items() if host in hosts or route in path), None)


def _cut(text: str) -> str:
    return text.encode()[:_MOST_BYTES].decode(errors="ignore")


def _signature(key: str, message: str) -> str:
    return b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _refusal(reply: httpx.Response, secrets: list[str]) -> str | None:
    """The three services refuse with status 200 and a code in the body. Their reason may quote the request."""
    try:
        answer = reply.json()
    except ValueError:
        return None
    match answer:
        case {"errcode": int(code)} if code:
            reason = answer.get("errmsg", "")
        case {"code": int(code), "msg": reason} if not 0 <= code < 300:  # other servers say 1 or 200 for success
            pass
        case _:
            return None
    reason = one_line(str(reason))
    for secret in secrets:
        if len(secret) >= 8:
            reason = reason.replace(secret, "...")
    return f"refused with code {code}: {reason[:200]}"
