"""Makes text from users, tools and agents safe to show: it can't move the cursor, recolour or reorder a line."""

import re

# Control characters but for tab and newline, line separators, bidirectional overrides, and what UTF-8 or XML lack.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Each unprintable character spelt out, as in `\\x1b`. Markup is left alone: print the result as plain text."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """`printable`, and unable to start a line of its own."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")
