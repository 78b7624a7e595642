"""Parquet files, a few pages at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from cbowkit.files.reading import BLOCK
from cbowkit.files.unpacking import spooled
from cbowkit.text.content import Content
from cbowkit.text.tables.batch import Batch, positions

_FIRST_ROWS = 64  # that are read to learn the size of a row
_ROWS = 2**16  # at most, in a batch


def names_of(content: Content) -> list[str]:
    with _opened(content) as file:
        return list(file.schema_arrow.names)


def batches(content: Content, wanted: Sequence[Any] | None) -> Iterator[Batch]:
    """The `wanted` columns, or all but the index that pandas may have stored."""
    with _opened(content) as file:
        wanted = wanted or _without_index(file.schema_arrow)
        positions(wanted, file.schema_arrow.names, content.name)
        options, row = {"columns": list(dict.fromkeys(wanted)), "use_threads": False}, 1
        # The sizes that a file records are those of its encoded values, which may be far smaller.
        first = (
            next(file.iter_batches(_FIRST_ROWS, **options), None) if file.num_row_groups else None
        )
        if first is None:
            return
        rows = min(BLOCK * len(first) // max(first.get_total_buffer_size(), 1) + 1, _ROWS)
        for batch in file.iter_batches(rows, **options):
            yield Batch(content.name, row, wanted, [batch[name] for name in wanted])
            row += len(batch)


def _without_index(schema: Any) -> list[str]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in schema.names if name not in index]


@contextmanager
def _opened(content: Content) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with pa.OSFile(str(content.path)) if content.path else spooled(content.blocks) as file:
        try:
            yield ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowInvalid, OSError) as error:
            raise ValueError(
                f"cannot read the Parquet file {content.name}, which may be cut or damaged: "
                f"{error}; restore it from a copy"
            ) from None
