"""Keys in one string, among which a few are found sooner than a dict of millions is built."""

import functools
from collections.abc import Iterator

_SEARCHES = 32  # that take about as long as building the dict


class JoinedKeys:
    """The keys of `text`, in which each is followed by a NUL."""

    def __init__(self, text: str) -> None:
        self._text, self._searches = "\0" + text, 0

    def __iter__(self) -> Iterator[str]:
        return iter(self._text.split("\0")[1:-1])

    def get(self, key: object) -> int | None:
        """The first row that has `key`."""
        if not isinstance(key, str) or "\0" in key:
            return None
        if self._searches >= _SEARCHES:
            return self._rows.get(key)
        self._searches += 1
        at = self._text.find(f"\0{key}\0")
        return None if at < 0 else self._text.count("\0", 0, at)

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return first_rows(list(self))


def first_rows(keys: list[str]) -> dict[str, int]:
    return dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
