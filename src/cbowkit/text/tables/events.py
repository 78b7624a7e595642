"""Turning the rows of an event log, in any order, into one sentence for each group."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.host.arrow import from_numpy, to_numpy
from cbowkit.text import arrays
from cbowkit.text.tables.batch import Batch
from cbowkit.text.tables.sorting import sorted_rows
from cbowkit.text.tables.times import UnknownTime, comparable

_ROWS = 2**20  # that are checked at a time


def sessions(batches: Iterable[Batch], workers: int) -> tuple[Any, np.ndarray]:
    """All items as one dictionary array, and how many of them come before each sentence end.

    `batches` hold the items, the groups and perhaps the order. Sentences come in the order of
    their groups, so that shuffling the rows changes nothing but ties.
    """
    parts = [part for batch in batches for part in _events(batch)]
    if not parts:
        return from_numpy(np.empty(0, np.int64)).dictionary_encode(), np.empty(0, np.int64)
    items, groups, *times = zip(*parts, strict=True)
    del parts
    with ThreadPoolExecutor(min(workers, 2)) as pool:
        encoding = pool.submit(_encoded, items)
        sorting = pool.submit(_sorted, groups, times)
        del items, groups, times
        (distinct, codes), (rows, ends) = encoding.result(), sorting.result()
    pa.default_memory_pool().release_unused()
    # Keys are listed as they first appear in the sentences.
    tokens = from_numpy(codes.take(rows)).dictionary_encode()
    words = distinct.take(tokens.dictionary)
    return pa.DictionaryArray.from_arrays(tokens.indices, words, safe=False), ends


def _sorted(groups: Sequence[Any], times: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of the sentences, and how many come before each sentence end."""
    numbers = _group_numbers(groups)
    rows = sorted_rows([numbers, *map(_order_numbers, times)])
    numbers = numbers.take(rows)
    return rows, np.append(np.flatnonzero(numbers[1:] != numbers[:-1]) + 1, len(rows))


def _events(batch: Batch) -> Iterator[list[Any]]:
    """The columns of `batch` in parts, without the rows that have no item or no group."""
    names = [f"column {name!r} of {batch.table}" for name in batch.names]
    table = pa.Table.from_arrays(batch.columns, list(map(str, range(len(names)))))
    first_row = batch.first_row
    for part in table.to_batches(_ROWS):
        items, groups, *order = map(arrays.plain, part.columns)
        rows = np.arange(first_row, first_row + len(part))
        first_row += len(part)
        if arrays.is_list(items.type):  # as of a basket
            items, lengths = arrays.flattened(items)
            owners = np.repeat(np.arange(len(part)), lengths)
            groups, *order = (column.take(from_numpy(owners)) for column in (groups, *order))
            rows = rows[owners]
        items = arrays.as_tokens(items, names[0])
        if pa.types.is_floating(groups.type):
            groups = arrays.as_tokens(groups, names[1])
        if not (whole := arrays.present(items) & arrays.present(groups)).all():
            items, groups, *order = (arrays.kept(c, whole) for c in (items, groups, *order))
            rows = rows[whole]
        if len(items):
            yield [items, groups, *(_times(column, rows, names[-1]) for column in order)]


def _times(column: Any, rows: np.ndarray, name: str) -> Any:
    if not (present := arrays.present(column)).all():
        raise ValueError(
            f"{name} is empty in row {rows[present.argmin()]}, so that event has no place; fill it "
            "in, drop the row, or leave out order= (--order) to keep the order of the rows"
        )
    try:
        return comparable(column)
    except UnknownTime as error:
        (index,) = error.args
        raise ValueError(
            f"{name} holds {column[index].as_py()!r} in row {rows[index]}; to give an order, its "
            "values must all be numbers, or all be times with the year first, such as 2024-01-31 "
            "09:05:00, all with a time zone or all without; convert them, or leave out order= "
            "(--order) to keep the order of the rows"
        ) from None


def _ids(parts: Sequence[Any]) -> Any:
    """Ids as one column, though one file may hold as numbers what another holds as text."""
    kinds = {part.type for part in parts}
    if len(kinds) > 1 and all(map(pa.types.is_integer, kinds)):
        kinds = {pa.uint64() if pa.uint64() in kinds else pa.int64()}
    kind = kinds.pop() if len(kinds) == 1 else pa.large_string()
    return pa.chunked_array([part.cast(kind) for part in parts])


def _encoded(parts: Sequence[Any]) -> tuple[Any, np.ndarray]:
    """The distinct ids, and the index of each row's among them."""
    chunks = _ids(parts).dictionary_encode().chunks
    return chunks[-1].dictionary, np.concatenate([to_numpy(chunk.indices) for chunk in chunks])


def _group_numbers(parts: Sequence[Any]) -> np.ndarray:
    """Integers that sort as the groups do. Digits in text sort as the numbers that they spell."""
    if pa.types.is_nested((column := _ids(parts)).type):
        raise TypeError(f"group= must name a column of single values, not of {column.type}")
    if pa.types.is_integer(column.type):
        low, high = pc.min_max(column).as_py().values()
        if high - low < 2**32:  # wider ids are ranked faster than they are sorted
            return to_numpy(column)
    distinct, codes = _encoded(column.chunks)
    ranked = to_numpy(pc.sort_indices(distinct)).astype(np.intp)
    if distinct.type == pa.large_string() and pc.all(pc.ascii_is_decimal(distinct)).as_py():
        ranked = ranked[np.argsort(to_numpy(pc.binary_length(distinct))[ranked], kind="stable")]
    ranks = np.empty(len(distinct), np.int32)
    ranks[ranked] = np.arange(len(distinct))
    return ranks.take(codes)


def _order_numbers(parts: Sequence[Any]) -> np.ndarray:
    """Integers that sort as the times do."""
    tables = [pa.Table.from_arrays([part], ["order"]) for part in parts]
    try:
        column = pa.concat_tables(tables, promote_options="permissive")[0]
        if pa.types.is_temporal(column.type):
            return to_numpy(column.cast(f"int{column.type.bit_width}"))
        if pa.types.is_integer(column.type):
            return to_numpy(column)
        if pa.types.is_decimal(column.type):
            return to_numpy(pc.rank(column, tiebreaker="dense"))
        floats: np.ndarray = to_numpy(column.cast(pa.float64())) + 0.0  # with -0.0 as 0.0
    except pa.ArrowException:
        kinds = " and ".join(sorted({str(table[0].type) for table in tables}))
        raise TypeError(
            f"order= must name a column of numbers, or of times of one kind; it holds {kinds}"
        ) from None
    bits = floats.view(np.int64)  # those of negative floats sort backwards
    return np.where(bits < 0, bits ^ (2**63 - 1), bits)
