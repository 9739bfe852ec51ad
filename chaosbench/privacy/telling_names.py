"""Fields whose names say that they are private, with no declaration: a CVV, a PIN, a passport number."""

import re
from functools import lru_cache

_NUMBER = r"(?:[_ -]?(?:number|num|no|id|code))?"
# By the kind that their masks show.
NAMES = {
    "cvv": r"cv[vc]2?|security[_ -]?code|安全码",
    "pin": rf"pin{_NUMBER}|passcode",
    "otp": r"t?otp(?:[_ -]?code)?|(?:verification|one[_ -]?time|sms|mfa|2fa)[_ -]?code|验证码",
    "passport": rf"passport{_NUMBER}|护照(?:号码?)?",
    "cardholder": r"card[_ -]?holder(?:[_ -]?name)?|name[_ -]?on[_ -]?card|持卡人(?:姓名)?",
    "session_id": r"(?:j|php)?sess(?:ion)?[_ -]?id",
}
ANY_NAME = "|".join(NAMES.values())
# A name may end a longer one, as in card_pin or cardPin, but not a word such as "spin".
NAME_PATTERN = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?![ -~]))"
    rf"(?i:{'|'.join(f'(?P<{kind}>{names})' for kind, names in NAMES.items())})"
)
_FIELD = re.compile(NAME_PATTERN + "$").search


def fits(kind: str, value: str) -> bool:
    """Whether the value could be of that kind, unlike the "top" of `pin: top` or the "valid" of `passport: valid`."""
    return kind in ("cardholder", "session_id") or (len(value) >= 3 and any(map(str.isdigit, value)))


@lru_cache(maxsize=2048)
def telling_kind(field: str) -> str | None:
    found = _FIELD(field)
    return found.lastgroup if found else None
