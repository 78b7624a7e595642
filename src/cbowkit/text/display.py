"""Showing users' words as text."""

import unicodedata

_DIRECTION_MARKS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def visible(word: object) -> str:
    """`word` with control characters, such as a terminal's escape code, spelt out."""
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _DIRECTION_MARKS
        else c
        for c in str(word)
    )
