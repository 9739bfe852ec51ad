"""Posts a verdict to a webhook. Its URL is a credential, so no message, log or file ever holds it."""

import html
import logging
from typing import Any

import httpx

from chaosbench.errors import BadInput
from chaosbench.report.words.printable import printable

_SECONDS = 10
_MOST_CHARACTERS = 650  # WeCom takes 2,048 bytes
_FEISHU = ("open.feishu.cn", "open.larksuite.com")
_DINGTALK_AND_WECOM = ("oapi.dingtalk.com", "qyapi.weixin.qq.com")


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


def webhook_body(host: str, text: str, fields: dict[str, Any]) -> dict[str, Any]:
    # Chat services read <...> as a mention or a link.
    text = html.escape(printable(text)[:_MOST_CHARACTERS], quote=False)
    if host in _FEISHU:
        return {"msg_type": "text", "content": {"text": text}}
    if host in _DINGTALK_AND_WECOM:
        return {"msgtype": "text", "text": {"content": text}}
    return {"text": text, **fields}


def post_webhook(url: str, text: str, fields: dict[str, Any]) -> str | None:
    """None once delivered, else why not."""
    address, log = httpx.URL(url.strip()), logging.getLogger("httpx")

    def without_url(record: logging.LogRecord) -> bool:
        return address.host not in record.getMessage()

    log.addFilter(without_url)
    try:
        reply = httpx.post(address, json=webhook_body(address.host, text, fields), timeout=_SECONDS)
    except httpx.HTTPError as error:
        return type(error).__name__
    finally:
        log.removeFilter(without_url)
    return None if reply.is_success else f"status {reply.status_code}"
