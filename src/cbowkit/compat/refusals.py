"""Errors for the parts of gensim that are not here."""

from typing import Any, ClassVar, NoReturn


def refuse(what: str, remedy: str) -> NoReturn:
    raise NotImplementedError(f"cbowkit.compat does not have {what}; {remedy}")


class ExplainsMissing:
    """Says what to do in place of each attribute in `_MISSING`."""

    _MISSING: ClassVar[dict[str, str]] = {}

    def __getattr__(self, name: str) -> Any:
        remedy = f" in cbowkit.compat; {self._MISSING[name]}" if name in self._MISSING else ""
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}{remedy}")
