"""Finds personal data and credentials in text, in linear time.

Each pattern runs only behind a cheap substring test, because most text holds none of them.
NUL ends every match, so that many texts can be searched as one.
"""

import ipaddress
import re
from collections.abc import Iterable

from chaosbench.trace.numbers import Span, personal_numbers

_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_AT_DOMAIN = re.compile(r"(?:@|%40)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}")
_LOCAL_PART_REVERSED = re.compile(r"(?:[A-Za-z0-9._%+\-À-ɏ]|'(?=[A-Za-z])){1,64}").match
_IBAN = re.compile(
    r"(?<![A-Za-z0-9])[A-Za-z]{2}\d\d(?:[A-Za-z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)(?![A-Za-z0-9])"
)
_IPV6 = re.compile(r"(?<![0-9A-Za-z:])(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f]{1,4}(?![0-9A-Za-z:])")
_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,40}[A-Z0-9])[\w-]{10,}|sk-[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|npm)_\w{16,}|(?:xox[abprs]|glpat|xai)-[\w-]{10,}"
    r"|(?:AKIA|ASIA|LTAI)[A-Za-z0-9]{12,}|AIza[\w-]{30,}|eyJ[\w-]{8,}+(?:\.[\w-]*+){0,2})",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^\0]*?(?:-----END [A-Z ]{0,32}-----|(?=\0)|\Z)")
_URL_PASSWORD = re.compile(r"://([^\s/:@\0\"]{0,64}:[^\s/@\0\"]{1,256})@")
_BEARER = re.compile(r"[Bb](?:earer|EARER) +([\w.~+/=-]{8,})", re.ASCII)
_HEADER = re.compile(r"(?i:authorization|cookie)\\?[\"']?(?: ?[:=]|,) ?b?\\?[\"']?([^\"'\\\n\0]{4,})")
_ASSIGNED = (
    r"""\\?["']? ?[:=：] ?(?:\[(?=\\?["']))?(?:\\"([^"\\\0]*)|"((?:[^"\\\0]|\\[^\0])*+)|'([^'\0]*)"""
    r"""|(?!null|None|true|false)([^\s,;&"'\\(){}\[\]\0，。]+))"""
)
_CREDENTIAL = re.compile(
    r"(?i:(?:api|access|secret|private)[_ -]?key|token|secret|passw(?:or)?d|密码|密钥|[?&]key)" + _ASSIGNED
)
_CREDENTIAL_WORDS = ("key", "token", "secret", "passw", "密")
# Letters become "a", digits "0" and the rest stays, so that one `in` can test a shape.
_SHAPE = bytes(97 if chr(c).isalpha() else 48 if chr(c).isdigit() else c for c in range(128)) + bytes(128)
_WORD = bytes(97 if chr(c).isalnum() or c in b"-_" else 32 for c in range(128)) + bytes(128)
_KEY_PREFIXES = (
    "k-", "k_", "gh", "github_", "hf_", "npm_", "xox", "glpat", "xai-", "AKIA", "ASIA", "LTAI", "AIza", "eyJ",
)  # fmt: skip


def field_pattern(fields: Iterable[str]) -> re.Pattern[str]:
    """Matches the values of these fields in JSON, Python's repr or `name=value`."""
    return re.compile(rf"(?<![A-Za-z0-9_])(?i:{'|'.join(map(re.escape, fields))}){_ASSIGNED}")


def value_spans(pattern: re.Pattern[str], text: str, kind: str) -> list[Span]:
    spans = (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    return [(start, end, kind) for start, end in spans if end > start]


def detect(text: str) -> list[Span]:
    """Spans of personal data and credentials, unordered and perhaps overlapping."""
    spans: list[Span] = []
    if "\\" in text:
        text = _ESCAPED_SPACE.sub("\\\\\n", text)  # the n of JSON's \n is no part of the next word
    raw = text.encode(errors="replace")
    if b"0000000" in (packed := raw.translate(_SHAPE, b" .()-")):
        spans += personal_numbers(text)
    if b"aa00aaaa0000" in packed or b"aa00000000" in packed or b"aa00a0000" in packed or b"aa00aaa0000" in packed:
        spans += [(m.start(), m.end(), "iban") for m in _IBAN.finditer(text) if _is_iban(m[0])]
    if "@" in text or "%40" in text:
        spans += value_spans(_URL_PASSWORD, text, "secret") if "://" in text else ()
        spans += _emails(text)
    if b"::" in raw or b":::::::" in raw.translate(None, b"0123456789abcdefABCDEF"):
        spans += [(m.start(), m.end(), "ip") for m in _IPV6.finditer(text) if _is_ipv6(m[0])]
    if b"aaaaaaaaaaaaa" in raw.translate(_WORD) and any(prefix in text for prefix in _KEY_PREFIXES):
        spans += value_spans(_KEY, text, "key")
    lower = text.lower()
    if any(word in lower for word in _CREDENTIAL_WORDS):
        spans += value_spans(_CREDENTIAL, text, "secret")
        spans += value_spans(_PRIVATE_KEY, text, "key")
    if "bearer" in lower:
        spans += value_spans(_BEARER, text, "secret")
    if "authorization" in lower or "cookie" in lower:
        spans += value_spans(_HEADER, text, "secret")
    return spans


def _emails(text: str) -> Iterable[Span]:
    # Finding the @ first and reading backwards is far faster than trying every word as a local part.
    for domain in _AT_DOMAIN.finditer(text):
        at = domain.start()
        if local := _LOCAL_PART_REVERSED(text[max(0, at - 65) : at][::-1]):
            yield at - local.end(), domain.end(), "email"


def _is_iban(written: str) -> bool:
    packed = written.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in packed[4:] + packed[:4])) % 97 == 1


def _is_ipv6(written: str) -> bool:
    try:
        ipaddress.IPv6Address(written)
    except ValueError:
        return False
    return len(written) > 6
