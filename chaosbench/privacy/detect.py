"""Finds personal data and credentials in text, in linear time.

Most text holds none, so one pass of RE2 over all the hints decides which finders need to run.
NUL ends every match, so that many texts can be searched as one.
"""

import ipaddress
import re
from collections.abc import Callable, Iterable

import re2

from chaosbench.privacy.credentials import NAME_IN_TEXT
from chaosbench.privacy.numbers import Span, personal_numbers
from chaosbench.privacy.telling_names import ANY_NAME, NAME_PATTERN, NAMES, fits

Finder = Callable[[str], Iterable[Span]]

_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_DOMAIN = r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}+"
_LOCAL_PART_REVERSED = re.compile(r"[A-Za-z0-9._%+\-À-ɏ]++(?:'[A-Za-z][A-Za-z0-9._%+\-À-ɏ]*+)?").match
_IBAN = re.compile(
    r"(?<![A-Za-z0-9])[A-Za-z]{2}\d\d(?:[A-Za-z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)(?![A-Za-z0-9])"
)
_IPV6 = re.compile(r"(?<![0-9A-Za-z:])(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f]{1,4}(?![0-9A-Za-z:])")
_KEY_PREFIX = r"[spr]k[-_]|(?:gh[pousr]|github_pat|hf|gsk|npm)_|(?:xox[abprs]|glpat|xai)-|AKIA|ASIA|LTAI|AIza|eyJ"
# Words such as hf_model_name share a prefix, but have no capital or digit.
_KEY = re.compile(
    rf"(?<![A-Za-z0-9])(?:(?:{_KEY_PREFIX})(?=[\w-]{{0,40}}[A-Z0-9])[\w-]{{10,}}+|sk-[\w-]{{10,}}+)(?:\.[\w-]++){{0,2}}",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^\0]*?(?:-----END [A-Z ]{0,32}-----|(?=\0)|\Z)")
# People leave an @ or a / in a password unescaped. Digits and then a / are a port or a version.
_URL_PASSWORD = re.compile(r'://([^\s/:@\0"[]{0,64}:(?:[^\s/\0"]{1,256}|(?![\d.]*[/?#]|[${])[^\s@\0"]{1,256}))@')
# With a digit, unlike in "the password is wrong", but no range of lengths.
_TOLD_PASSWORD = re.compile(
    r"(?i:password is |密码[是为] ?)(?!\d{1,3}(?:[-~]\d{1,3})?(?![!-~]))((?=[!-~]{0,64}\d)[!#-&(-+\--\[\]-~]{4,64})"
)
_FOLDER = re.compile(r"[/~]|[A-Za-z]:").match
_BEARER = re.compile(r"[Bb](?:earer|EARER) +([\w.~+/=-]{8,})", re.ASCII)
_HEADER = re.compile(r"(?i:authorization|cookie)\\?[\"']?(?: ?[:=]|,) ?b?\\?[\"']?([^\"'\\\n\0]{4,})")
_ASSIGNED = (
    r"""\\?["']? ?[:=：] ?(?:\[(?=\\?["']))?(?:\\"([^"\\\0]*)|"((?:[^"\\\0]|\\[^\0])*+)|'([^'\0]*)"""
    r"""|(?!null|None|true|false)([^\s,;&"'\\(){}\[\]\0，。]+))"""
)
_CREDENTIAL = re.compile(rf"(?i:{NAME_IN_TEXT}){_ASSIGNED}")
_TELLING_NAME = re.compile(NAME_PATTERN)
_ASSIGNED_VALUE = re.compile(_ASSIGNED).match
_TOLD_CODE = re.compile(r"(?: is| was|码?[是为]?)[:：]? ?#?([A-Z]{0,2}\d{3,}[A-Z\d]*)(?![a-z]|[.,:/-]\d)").match
_TOLD_NAME = re.compile(
    r"""(?: is |是|为|[:：] ?)((?:[A-Z][\w'-]*)(?: [A-Z][\w'-]*){1,3}|[\u4e00-\u9fff]{2,4})"""
    r"""|\\?["']: ?\{\\?["']name\\?["']: ?\\?["']([^"'\\\0]+)"""
).match
_TELLING_HINT = rf"(?i)(?:{ANY_NAME})(?:[\\\"' ]*[:=：]| is| was|码?[是为]| ?#?[a-z]{{0,2}}\d{{3}})"
_may_tell = re2.compile(_TELLING_HINT.encode()).search


def field_pattern(fields: Iterable[str]) -> re.Pattern[str]:
    """Matches the values of these fields in JSON, Python's repr or `name=value`."""
    return re.compile(rf"(?<![A-Za-z0-9_])(?i:{'|'.join(map(re.escape, fields))}){_ASSIGNED}")


def named_values(text: str, fields: Iterable[str]) -> list[tuple[str, str]]:
    """Each (field, value) that plain text names, as in `pin: 1234`."""
    return [
        (field, text[start:end]) for field in fields for start, end, _ in value_spans(field_pattern([field]), text, "")
    ]


def value_spans(pattern: re.Pattern[str], text: str, kind: str) -> list[Span]:
    spans = (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    return [(start, end, kind) for start, end in spans if end > start]


def _telling(text: str) -> list[Span]:
    spans = []
    for name in _TELLING_NAME.finditer(text):
        kind = name.lastgroup or ""
        told = _TOLD_NAME if kind == "cardholder" else _TOLD_CODE
        found = (_ASSIGNED_VALUE(text, name.end()), told(text, name.end()))
        places = [match.span(match.lastindex or 0) for match in found if match]
        start, end = max(places, key=lambda place: place[1] - place[0], default=(0, 0))
        if end > start and fits(kind, text[start:end]):
            spans.append((start, end, kind))
    return spans


def telling_values(text: str, spans: Iterable[Span] | None = None) -> dict[str, str]:
    """The kind of each value that stands under a telling name. Give the text's `spans` if they are at hand."""
    if spans is None:
        spans = _telling(text) if _may_tell(text.encode(errors="replace")) else ()
    return {text[start:end]: kind for start, end, kind in spans if kind in NAMES and text[start] != "["}


def _emails(at_sign: str) -> Finder:
    # Finding the @ first and reading backwards is far faster than trying every word as a local part.
    domains = re.compile(at_sign + _DOMAIN).finditer

    def find(text: str) -> list[Span]:
        spans = []
        for domain in domains(text):
            at, end = domain.span()
            if local := _LOCAL_PART_REVERSED(text[at - 1 : at - 65 if at > 64 else None : -1] if at else ""):
                spans.append((at - local.end(), end, "email"))
        return spans

    return find


def _is_iban(written: str) -> bool:
    packed = written.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in packed[4:] + packed[:4])) % 97 == 1


def _is_ipv6(written: str) -> bool:
    try:
        ipaddress.IPv6Address(written)
    except ValueError:
        return False
    return len(written) > 6


def _matches(pattern: re.Pattern[str], kind: str, valid: Callable[[str], bool] = bool) -> Finder:
    return lambda text: [span for span in value_spans(pattern, text, kind) if valid(text[span[0] : span[1]])]


# Each finder, under a hint that every text with a find holds.
_FINDERS: dict[str, Finder] = {
    r"\d(?:[ .()-]{0,2}\d){6}": personal_numbers,
    "@": _emails("@"),
    "%40": _emails("%40"),
    r"(?:^|[^A-Za-z0-9])[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]){11}": _matches(_IBAN, "iban", _is_iban),
    r"::|(?::[0-9A-Fa-f]{1,4}){7}": _matches(_IPV6, "ip", _is_ipv6),
    rf"(?:{_KEY_PREFIX})[\w-]{{8}}": _matches(_KEY, "key"),
    r"PRIVATE KEY-": _matches(_PRIVATE_KEY, "key"),
    r"://[^\s/@]*:[^\s@]*@": _matches(_URL_PASSWORD, "secret"),
    r"(?i)password is |密码[是为]": _matches(_TOLD_PASSWORD, "password"),
    r"(?i)pwd|passphrase": _matches(
        re.compile(rf"(?i:pwd|passphrase){_ASSIGNED}"), "password", lambda value: not _FOLDER(value)
    ),
    r"(?i)bearer ": _matches(_BEARER, "secret"),
    r"(?i)authorization|cookie": _matches(_HEADER, "secret"),
    rf"(?i)(?:{NAME_IN_TEXT})[\\\"' ]*[:=：]": _matches(_CREDENTIAL, "secret"),
    _TELLING_HINT: _telling,
}
_finders = list(_FINDERS.values())
_hints = re2.Set.SearchSet()
for _hint in _FINDERS:
    _hints.Add(_hint)
_hints.Compile()


def detect(text: str) -> list[Span]:
    """Spans of personal data and credentials, unordered and perhaps overlapping."""
    if "\\" in text:
        text = _ESCAPED_SPACE.sub("\\\\\n", text)  # the n of JSON's \n is no part of the next word
    spans: list[Span] = []
    for hinted in _hints.Match(text.encode(errors="replace")) or ():
        spans += _finders[hinted](text)
    return spans
