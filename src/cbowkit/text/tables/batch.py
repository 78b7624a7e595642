"""What every reader of tables gives, and how it finds a column."""

from collections.abc import Sequence
from typing import Any, NamedTuple

_LISTED = 30  # names


class Batch(NamedTuple):
    """Some rows of the wanted columns."""

    table: str  # what errors call it
    first_row: int  # counted from 1, with no header
    names: Sequence[Any]
    columns: list[Any]  # Arrow arrays, chunked or not


def listed(names: Sequence[Any]) -> str:
    shown = (repr(name[:40] if isinstance(name, str) else name) for name in names[:_LISTED])
    return ", ".join(shown) + ", ..." * (len(names) > _LISTED)


def positions(wanted: Sequence[Any], names: Sequence[Any], table: str) -> list[int]:
    """Where each of the `wanted` columns is among `names`."""
    for name in wanted:
        if name is None:
            raise ValueError(
                f"{table} has the columns {listed(names)}; name the one to read, as in "
                "Corpus.from_table(table, column) (--column)"
            )
        if name not in names:
            raise ValueError(f"{table} has no column {name!r}; its columns are {listed(names)}")
        if names.count(name) > 1:
            raise ValueError(f"{table} has several columns named {name!r}; rename all but one")
    return [names.index(name) for name in wanted]


def advice(table: str) -> str:
    """The ways to read a table that was given as a corpus."""
    return (
        f"name a column of text or tokens with Corpus.from_table({table}, column) (--column), "
        "adding group= and order= for an event log (--group, --order); or, if each row is a "
        'sentence of ids, give format="rows" (--format rows)'
    )
