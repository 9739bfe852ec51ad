"""Tells the runs of digits that identify a person from order ids, dates and amounts."""

import re

Span = tuple[int, int, str]

_RUN = re.compile(r"[0-9](?=[0-9 .()\-]{6})(?:[ .()\-]{0,2}[0-9]){6,}+")
_UNSPACED_RUN = re.compile(r"[0-9](?:[.()\-]{0,2}[0-9]){6,}+")
_ID_THEN_MORE = re.compile(r"[\d.-]++ [\d .()-]{7,}").fullmatch
_IPV4 = r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_DATE = r"(?:19|20)\d\d[-.][01]?\d[-.][0-3]?\d|[0-3]?\d[-.][0-3]?\d[-.](?:19|20)\d\d"
_ORDINARY = re.compile(rf"127\.0\.0\.1|(?:{_DATE})(?: \d\d?)?|\d+\.\d+|(?:19|20)\d\d ?- ?(?:19|20)\d\d").fullmatch
_HAS_DATE = re.compile(rf"(?<![\d.-])(?:{_DATE})(?![\d.-])").search
# Shapes that speak for themselves, also inside a longer run.
_SHAPES = re.compile(
    rf"(?<![\d.])(?:(?P<ip>(?!127\.|0\.){_IPV4})"
    r"|(?P<cn_id>[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx])"
    r"|(?P<card>[2-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{4,5})"
    r"|(?P<ssn>\d{3}-\d\d-\d{4})"
    r"|(?P<phone>(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}|(?:(?:00)?1[ .-])?\d{3}(?:[.-]|\) ?)\d{3}[.-]\d{4}))"
    r"(?!\d|\.\d)"
)
_LOCAL_PHONE = re.compile(r"0\d{1,4}(?:[ .-]\d{2,8}){1,4}|\d{2,4}\) ?\d[\d .-]+|\d\d(?:[ .-]\d\d){3,4}").fullmatch
_GROUPED = re.compile(r"\d{2,4}(?:[ -]\d{2,4}){2,3}").fullmatch
_THOUSANDS = re.compile(r"\d{1,3}(?:[ .]\d{3})+").fullmatch
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)\d{1,6}").match
_GLUED = re.compile(r"[A-Za-z][-_]?\Z").search
_NOT_PERSONAL = re.compile(
    r"(?:order|invoice|tracking|ticket|booking|reference|sku|amount|total|price|timestamp|version|订单|单号|金额)"
    r"(?:[ _-]?(?:id|no|number|is|号|编号|是|为))*[\W_]{0,6}$"
).search
_PHONE_BEFORE = re.compile(
    r"(?:phone|mobile|cell|\btel|fax|desk|whatsapp|电话|手机|致电|联系|座机|传真)[^\d\0,]{0,16}$"
    r"|\b(?:call|answering|reach|dial|text|sms|messages?|contact|ring)\b[a-z' ]{0,24}:? ?$"
).search
_PHONE_AFTER = re.compile(r"[ (-]{1,2}(?:office|fax|mobile|home|work|cell)\b").match
_CARD_BEFORE = re.compile(r"(?:card|\bcc\b|卡号|银行卡|信用卡)[^\d\0,]{0,16}$").search
_ID_BEFORE = re.compile(r"(?:ssn|social security|身份证)[^\d\0,]{0,16}$").search
_IN_A_RUN = bytes(ord("1" if byte in b"0123456789 .()-" else "0") for byte in range(256))
_SEPARATORS = str.maketrans("", "", " .()-")


def personal_numbers(text: str) -> list[Span]:
    # A pattern tries every digit. Skipping to where seven digits and separators stand together is far faster.
    return _numbers(text, _RUN, 0, len(text), text.encode("ascii", "replace").translate(_IN_A_RUN))


def _numbers(text: str, run: re.Pattern[str], start: int, stop: int, shape: bytes = b"") -> list[Span]:
    spans: list[Span] = []
    while True:
        start = shape.find(b"1111111", start) if shape else start
        if start < 0 or not (found := run.search(text, start, stop)):
            return spans
        start = found.end()
        if not _ORDINARY(found[0]) or text[found.start() - 1 : found.start()] == "+":
            spans += _classify(text, found)
            start = max(start, spans[-1][1]) if spans else start


def _classify(text: str, run: re.Match[str]) -> list[Span]:
    written = run[0]
    start, end = run.span()
    before = text[max(0, start - 40) : start].lower().rpartition("\0")[2]
    if _NOT_PERSONAL(before) or (
        _GLUED(before) and not (_PHONE_BEFORE(before) or _CARD_BEFORE(before) or _ID_BEFORE(before))
    ):
        # That id may stand just before a number that is personal.
        return _numbers(text, _RUN, start + written.index(" "), end) if _ID_THEN_MORE(written) else []
    shapes = [shape for shape in _SHAPES.finditer(text, start, end + 1) if _checks_out(shape)]
    whole = shapes[0].lastgroup if len(shapes) == 1 and len(shapes[0][0]) >= len(written) else None
    kind = whole or _kind_in_context(written, before, text[end : end + 10].lower())
    if kind == "phone":
        opens = before.endswith("+") or (before.endswith("(") and ")" in written)
        return [(start - opens, _past_extension(text, end), kind)]
    if kind:
        return [(start, shapes[0].end() if whole else end, kind)]
    spans = [(shape.start(), _past_extension(text, shape.end()), shape.lastgroup or "") for shape in shapes]
    return sorted(spans + _numbers(text, _UNSPACED_RUN, start, end)) if " " in written else spans


def _past_extension(text: str, end: int) -> int:
    extension = _EXTENSION(text, end)
    return extension.end() if extension else end


def _checks_out(shape: re.Match[str]) -> bool:
    return shape.lastgroup != "card" or _luhn(shape[0].translate(_SEPARATORS))


def _kind_in_context(written: str, before: str, after: str) -> str | None:
    digits = written.translate(_SEPARATORS)
    count = len(digits)
    if count > 19 or _HAS_DATE(written):
        return None
    if before.endswith(("+", "%2b")) and 8 <= count <= 15:
        return "phone"
    if count >= 12 and "." not in written:
        is_epoch_time = digits[0] == "1" and count in (13, 16, 19)
        if _CARD_BEFORE(before) or (_luhn(digits) and not is_epoch_time and not after[:1].encode().isalpha()):
            return "card"
    if count in (9, 15, 17, 18) and _ID_BEFORE(before):
        return "ssn" if count == 9 else "cn_id"
    if count > 15:
        return None
    if _PHONE_BEFORE(before) or _PHONE_AFTER(after) or (count >= 8 and _LOCAL_PHONE(written)):
        return "phone"
    return "phone" if 9 <= count <= 12 and _GROUPED(written) and not _THOUSANDS(written) else None


def _luhn(digits: str) -> bool:
    doubled = (int(digit) * 2 for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(value - 9 * (value > 9) for value in doubled)) % 10 == 0
