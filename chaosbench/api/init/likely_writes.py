"""Guesses whether a tool changes anything, from its name and its code. The user confirms the guess."""

import re
from types import FunctionType

from chaosbench.attach.functions.search import codes_in

WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")

_READS = re.compile(r"get|list|find|search|look(up)?|read|fetch|query|check|show|describe|count|calc\w*|is|has")
_COSTLY = re.compile(r"refund|charge|pay|transfer|send|delete|cancel|book|purchase|buy|notify|publish|deploy")
_WRITES = re.compile(
    r"add|append|apply|approve|archive|assign|block|close|commit|create|edit|email|escalate|exchange|execute|grant"
    r"|insert|invite|issue|make|mark|merge|modify|move|place|post|put|register|reject|remove|reserve|reset|return"
    r"|revoke|run|save|schedule|sell|set|ship|store|submit|(un)?subscribe|update|upload|withdraw|write"
)
_CHINESE_READS = re.compile("查|获取|搜索|读取|列出")
_CHINESE_WRITES = re.compile("退款|支付|扣款|转账|发送|删除|取消|预订|下单|创建|新增|添加|修改|更新|提交|保存|写入")
_WRITING_SQL = re.compile(r"\s*(insert\s+(or\s+\w+\s+)?into|update\s+\S+\s+set|delete\s+from|drop\s+table)\b", re.I)
_WRITING_CALLS = {"sendmail", "send_message", "write_text", "write_bytes", "unlink", "rmtree", "subprocess", "system"}
_CLIENTS = {"requests", "httpx", "httpx2", "aiohttp", "urlopen", "sqlite3", "smtplib", "socket", "execute", "cursor"}
_AGENTS_OWN = {"run", "execute", "agent", "answer", "reply", "response", "chat", "turn", "loop", "task", "handle"}
_MODEL_CALLS = re.compile(r"completions|/messages|/responses|generate_?content|converse", re.I)


def why_it_writes(name: str, function: FunctionType | None = None) -> str | None:
    """Give the sign that it writes, in words that follow "confirm:"."""
    words = words_of(name)
    in_code = _write_in(function) if function else None
    if is_read(name):  # a search is often a POST
        return in_code if in_code == "it changes a database" else None
    if in_code:
        return in_code
    is_verb = any(map(_COSTLY.fullmatch, words)) or any(map(_WRITES.fullmatch, words[:1] + words[-1:]))
    return "its name says so" if is_verb or _CHINESE_WRITES.search(name) else None


def is_read(name: str) -> bool:
    words = words_of(name)
    has_more = {"and", "or"} & set(words)
    return not has_more and bool(any(map(_READS.fullmatch, words[:1] + words[-1:])) or _CHINESE_READS.match(name))


def is_named_as_a_tool(name: str) -> bool:
    """`search` and `save_note` are. `run_agent` and `get_answer` are not."""
    return bool(is_read(name) or why_it_writes(name)) and _AGENTS_OWN.isdisjoint(words_of(name))


def is_model_call(path: str) -> bool:
    return bool(_MODEL_CALLS.search(path))


def acts_outside(function: FunctionType) -> bool:
    """Whether a function that may be no tool had better be mocked. One that asks the model is the agent itself."""
    names, texts = _vocabulary(function)
    if any(map(is_model_call, names | texts)) or {"messages", "create"} <= names or "responses" in names:
        return False
    return bool(names & _CLIENTS or _write_in(function) or _COSTLY.fullmatch(words_of(function.__name__)[0]))


def _write_in(function: FunctionType) -> str | None:
    names, texts = _vocabulary(function)
    if any(map(_WRITING_SQL.match, texts)):
        return "it changes a database"
    if method := next((method for method in WRITE_METHODS if method.lower() in names or method in texts), None):
        return f"it sends a {method}"
    if names & _WRITING_CALLS or ("open" in names and texts & {"w", "a", "wb", "ab", "x"}):
        return "it sends mail, writes a file or starts a process"
    return None


def _vocabulary(function: FunctionType) -> tuple[set[str], set[str]]:
    """Give the names and the texts in its code, less its docstring."""
    codes = codes_in(function.__code__)
    texts = {constant for code in codes for constant in code.co_consts if isinstance(constant, str)}
    return {name for code in codes for name in code.co_names}, texts - {function.__doc__ or ""}


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)] or [name]
