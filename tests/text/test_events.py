"""Event logs, against Python's own stable sort."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from text.decoding import sentences

from cbowkit import Corpus
from cbowkit.files import reading
from cbowkit.text.tables.sorting import sorted_rows

IDS = {
    "small": lambda n: n,
    "signed": lambda n: (n - 10) * 2**59 + 1,
    "unsigned": lambda n: 2**64 - 1 - n * n * 2**55,
    "text": lambda n: f"item {n:03}",
}
TIMES = {
    "seconds": lambda n: n * 7 - 30,
    "fractions": lambda n: n / 4 - 1,
    "nanoseconds": lambda n: 1_700_000_000_000_000_000 + n,
    "times": lambda n: pd.Timestamp("2024-01-01") + pd.Timedelta(hours=n * 100),
}


def by_hand(rows):
    found = {}
    for group, _, item in sorted(rows, key=lambda row: row[:2]):
        found.setdefault(group, []).append(item)
    return list(found.values())


def read(log, **options):
    log = io.StringIO(log) if isinstance(log, str) else log
    return sentences(Corpus.from_table(log, "item", **{"group": "user", "order": "at"} | options))


@pytest.mark.parametrize(("ids", "times"), list(zip(IDS, TIMES, strict=True)))
def test_rows_in_any_order_from_any_table(rng, monkeypatch, ids, times):
    monkeypatch.setattr(reading, "BLOCK", 1000)
    drawn = rng.integers(20, size=(300, 3)).tolist()
    rows = [(IDS[ids](user), TIMES[times](at), IDS[ids](item)) for user, at, item in drawn]
    names, expected = ["user", "at", "item"], by_hand(rows)
    frame = pd.DataFrame(rows, columns=names)
    lines = "\n".join(json.dumps(dict(zip(names, row, strict=True)), default=str) for row in rows)
    chunks = pa.Table.from_batches(pa.table(frame).to_batches(70))
    categories = frame.astype({"user": "category", "item": "category"})
    parquet = io.BytesIO(frame.to_parquet())
    for log in (frame, categories, chunks, pl.from_pandas(frame), lines, parquet):
        assert read(log) == expected
    assert sorted(read(frame.to_csv())) == sorted([list(map(str, row)) for row in expected])
    assert read(frame, order=None) == by_hand([(user, 0, item) for user, _, item in rows])


@pytest.mark.parametrize("kind", ["i1", "u4", "i8", "u8"])
def test_the_sort_equals_numpys(rng, kind):
    limits = np.iinfo(kind)
    values = np.append(rng.integers(limits.min, limits.max, 9, kind), np.array(limits.max, kind))
    columns = [rng.choice(values, 999), np.zeros(999, int), rng.choice(values, 999)]
    assert sorted_rows(columns).tolist() == np.lexsort(columns[::-1]).tolist()


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("9", "10"),
        ("9.5", "1e1"),
        ("2024-01-09", "2024-01-10T00:00:00.5"),
        ("2024/1/9 9:05", "2024/1/9 10:05"),
        ("9:05", "10:05:30"),
        ("2024-01-09", "9999-12-31"),
        ("2024-01-09 00:00:00.000000001", "2024-01-09 00:00:00.000000002"),
        ("2024-01-09T12:00:00+09:00", "2024-01-09T04:00:00Z"),
        ("2024-01-09 12:00:00 +0900", "2024-01-09 04:00:00 UTC"),
    ],
)
def test_times_in_text_sort_by_value_and_ids_keep_their_zeros(early, late):
    log = f"user;at;item\n10;{late};007\n9;{late};x\n10;{early};7\n010;{early};NA\n"
    assert read(log) == [["x"], ["7", "007"], ["NA"]]


def test_rows_without_an_item_or_a_group_are_skipped():
    log = {"user": [1, None, 1, 1], "at": [3, 1, None, 2], "item": [10, 20, None, 30]}
    for table in (log, pd.DataFrame(log), pl.DataFrame(log)):
        assert read(table) == [[30, 10]]
    assert read(pd.DataFrame(log).astype("Int64").to_csv()) == [["30", "10"]]
    assert read(pd.DataFrame(log)[:0]) == read("user,at,item\n") == []


def test_baskets_padding_and_dates_as_groups():
    log = {"user": [1, 1, 1], "at": [2, 3, 1], "item": [[5, 0, 6], None, [7]]}
    assert read(log, pad_id=0) == [[7, 5], [6]]
    days = pd.to_datetime(["2024-01-02", "2024-01-01", "2024-01-02"])
    assert read({"user": days, "item": [*"abc"]}, order=None) == [["b"], ["a", "c"]]


def test_a_group_goes_on_in_the_next_file(tmp_path):
    (tmp_path / "1.csv").write_text("user,at,item\n1,2.5,a\n1,1,b\n")
    pd.DataFrame({"item": ["c"], "user": [1], "at": [1]}).to_parquet(tmp_path / "2.parquet")
    assert read(tmp_path) == [["b", "c", "a"]]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("user,at,item\n1,01/02/2024,a\n", "'at' of the stream holds '01/02/2024' in row 1"),
        ("user,at,item\n1,1,\n1,2,a\n1,NaN,b\n1,3,c\n", "'NaN' in row 3"),
        ("user,at,item\n1,2024-01-01T00:00Z,a\n1,2024-01-01T01:00,b\n", "row 2.*time zone"),
        ("user,at,item\n1,1,a\n1,,b\n", "empty in row 2"),
        ("user,time,item\n1,1,a\n", "no column 'at'"),
        ({"user": [1], "at": [1], "item": [2.0**60]}, "too large to be exact"),
        ({"user": [1], "at": [1], "item": [2.5]}, "strings or integers"),
        ({"user": [1, 1], "at": [1, 2], "item": [1, "a"]}, "one type"),
        ({"user": [1, 1], "at": [1], "item": [1]}, "differ in length"),
        ({"user": [[1]], "at": [1], "item": [1]}, "single values"),
        ({"user": [1], "at": [[1]], "item": [1]}, "numbers, or of times"),
        ({"user": [1], "at": [1], "item": [-1]}, "pad_id=-1"),
        (pl.LazyFrame({"user": [1]}), "collect"),
        ([{"user": 1}], "a table is a pandas"),
    ],
)
def test_refusals(log, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(log)


def test_order_needs_group():
    with pytest.raises(ValueError, match="group="):
        read("user,at,item\n", group=None)
