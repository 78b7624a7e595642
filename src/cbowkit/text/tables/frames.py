"""Tables in memory: those of pandas, Polars and Arrow, and dicts of columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cbowkit.text import arrays, columns
from cbowkit.text.tables.batch import Batch, advice, listed, positions

_NAME = "the table"


def is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def names_of(frame: Any) -> list[Any]:
    if isinstance(frame, Mapping):
        return list(frame)
    if hasattr(type(frame), "collect"):
        raise TypeError(f"a {type(frame).__name__} holds no rows yet; give its collect()")
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def no_column_named(frame: Any) -> TypeError:
    return TypeError(
        f"the corpus is a table with the columns {listed(names_of(frame))}; {advice('table')}"
    )


def sentence_column(frame: Any, name: Any) -> Any:
    """A column of text or of token lists, as a source."""
    positions([name], names_of(frame), _NAME)
    values = frame[name]
    if isinstance(values, str | Iterator) or not isinstance(values, Iterable):
        raise TypeError(f"column {name!r} must be a list of values, got {values!r:.60}")
    if column := columns.recognized(values, name):
        return column
    first: Any = next((v for v in columns.values_of(values) if not columns.is_missing(v)), [])
    if isinstance(first, str):
        return columns.Texts(values)
    if not hasattr(first, "__len__"):
        raise TypeError(
            f"column {name!r} holds {first!r}, which is neither text nor a list of tokens; if each "
            "row is one event, name the column of sessions or users with group="
        )
    return columns.values_of(values)


def batches(frame: Any, wanted: Sequence[Any]) -> Iterator[Batch]:
    positions(wanted, names_of(frame), _NAME)
    found = [arrays.to_arrow(frame[name], f"column {name!r}") for name in wanted]
    if len(set(lengths := list(map(len, found)))) > 1:
        raise ValueError(f"the columns {listed(wanted)} differ in length: {lengths}")
    yield Batch(_NAME, 1, wanted, found)
