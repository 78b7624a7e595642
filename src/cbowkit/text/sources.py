"""Recognising what kind of source a corpus is."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cbowkit.backend import is_array
from cbowkit.files.archive import is_archive
from cbowkit.text import columns
from cbowkit.text.columns import Column, Texts
from cbowkit.text.paths import FORMS, entries, files_named
from cbowkit.text.tables import frames
from cbowkit.text.tables.table import Table


def classify(source: Any) -> tuple[list[Path] | None, Any]:
    """The files that `source` names, if it is paths; and `source`, with nothing consumed."""
    if isinstance(source, str | os.PathLike):
        return files_named([source]), source
    if isinstance(source, Table):
        return _classify_table(source)
    if isinstance(source, Column | Texts) or frames.is_frame(source) or is_id_array(source):
        return None, source
    if column := columns.recognized(source):
        return None, column
    if is_open_file(source):
        return None, source
    if hasattr(type(source), "toarray"):
        raise TypeError(
            "cannot read a corpus from a sparse matrix; if it is a graph, pass an array of random "
            "walks on it, and if its rows are baskets, pass a list of each row's column numbers"
        )
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise TypeError(f"cannot read a corpus from {type(source).__name__}; {FORMS}")
    items = columns.values_of(source)
    head = list(itertools.islice(items, 1))
    items = itertools.chain(head, items)
    if head and isinstance(head[0], str | os.PathLike):
        names = _in_order(source if isinstance(source, Set) else items)
        return files_named(names), names
    if head and isinstance(head[0], int | np.integer):
        return None, [items]
    return None, items


def _classify_table(table: Table) -> tuple[list[Path] | None, Any]:
    source = table.source
    if frames.is_frame(source) or isinstance(source, Mapping):
        if table.group is not None:
            return None, table
        return classify(frames.sentence_column(source, table.column))
    if is_open_file(source):
        return None, table
    names = _in_order(source) if isinstance(source, list | tuple | Set | Iterator) else [source]
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise TypeError(
            "a table is a pandas, Polars or Arrow frame, or the paths of CSV, TSV, JSON Lines or "
            f"Parquet files; got {repr(source)[:60]}"
        )
    return files_named(names), replace(table, source=names)


def _in_order(names: Iterable[Any]) -> list[Any]:
    """A set's own order differs from one process to the next."""
    return sorted(names, key=str) if isinstance(names, Set) else list(names)


def is_text(files: list[Path] | None, source: Any) -> bool:
    """Whether what `classify` gave is text, which has yet to be split.

    The column of a table in a file counts as text until it is read.
    """
    if isinstance(source, Table):
        return source.group is None
    if isinstance(source, Column):
        return source.is_text
    return (
        isinstance(source, Texts)
        or is_open_file(source)
        or any(f.suffix != ".npy" and not is_archive(f) for f in files or [])
    )


def is_open_file(source: Any) -> bool:
    return callable(getattr(source, "read", None))


def is_id_array(source: Any) -> bool:
    return is_array(source) and not (isinstance(source, np.ndarray) and source.dtype.kind in "OUT")


def inputs_of(source: Any) -> list[Path]:
    """The folders and files that `source` names, for `check_output`. Nothing is consumed."""
    source = source.source if isinstance(source, Table) else source
    names = source if isinstance(source, list | tuple) else [source]
    if not names or not isinstance(names[0], str | os.PathLike):
        return []
    return [path.absolute() for path, _ in entries(names)]
