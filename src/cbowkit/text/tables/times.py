"""The column that orders events, as numbers."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.text import arrays

# Nanoseconds reach only the years 1678 to 2261, and logs write 9999-12-31 for "not yet".
_TIMES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
_TYPES = (pa.int64(), pa.float64(), *_TIMES)
# Other spellings with the year first, and the way from each to ISO 8601.
_RESPELLINGS = (
    (r"^\s+|\s+$", ""),
    (r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-"),
    (r"^(\d\d?:\d\d)", r"1970-01-01 \1"),
    (r"([- T:])(\d)\b", r"\10\2"),
    (r" ?(UTC|GMT)$", "Z"),
    (r" ([-+]\d\d:?\d\d)$", r"\1"),
)


class UnknownTime(ValueError):
    """Its argument is the index of the value."""


def comparable(values: Any) -> Any:
    """A `plain` array with none missing, whose text is parsed: "9" must come before "10"."""
    if not arrays.is_text(values.type):
        return values
    if (parsed := _parsed(values)) is not None:
        return parsed
    for pattern, replacement in _RESPELLINGS:
        values = pc.replace_substring_regex(values, pattern, replacement)
    if (parsed := _parsed(values)) is not None:
        return parsed
    good, bad = 0, len(values)  # lengths of beginnings that can and cannot be parsed
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _parsed(values[:middle]) is None else (middle, bad)
    raise UnknownTime(good)


def _parsed(strings: Any) -> Any:
    for kind in _TYPES:
        with suppress(pa.ArrowInvalid):
            strings[:1].cast(kind)  # since a cast that fails is slow
            parsed = strings.cast(kind)
            if not pa.types.is_floating(kind) or arrays.present(parsed).all():
                return parsed
    return None
