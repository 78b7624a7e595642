"""Columns and table files beside the same text in a file, and event logs beside pandas."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from measuring import compare

from cbowkit import Corpus


def column_readers(lines):
    texts = pd.Series(lines)
    return {
        "pandas column": partial(Corpus, texts),
        "pandas column of objects": partial(Corpus, texts.astype(object)),
        "Polars column": partial(Corpus, pl.Series(lines)),
        "Arrow column": partial(Corpus, pa.array(lines)),
        "from_texts, a list": partial(Corpus.from_texts, lines),
    }


def table_files(lines, folder):
    """The paths of three files that have `lines` in the column "text", by their kind."""
    frame = pd.DataFrame({"id": range(len(lines)), "text": lines})
    paths = {kind: folder / f"t.{kind}" for kind in ("csv", "jsonl", "parquet")}
    frame.to_csv(paths["csv"], index=False)
    frame.to_json(paths["jsonl"], orient="records", lines=True)
    frame.to_parquet(paths["parquet"])
    return paths


def columns(sample):
    readers = column_readers(sample.lines)
    for kind, path in table_files(sample.lines, sample.folder).items():
        readers[f"from_table, {kind}"] = partial(Corpus.from_table, path, "text")
    plain = partial(Corpus, sample.path, workers=sample.workers)
    for name, read in readers.items():
        compare(name, sample.size, partial(read, workers=sample.workers), "a text file", plain)


def event_log(count, sessions, as_text):
    rng = np.random.default_rng(0)
    session_ids, item_ids = rng.integers(2**63, size=sessions), rng.integers(2**63, size=100_000)
    if as_text:
        session_ids, item_ids = (
            pd.array([f"{i:016x}" for i in ids], "str") for ids in (session_ids, item_ids)
        )
    return pd.DataFrame(
        {
            "session": session_ids[rng.integers(sessions, size=count)],
            "time": (1_700_000_000 + rng.integers(10**7, size=count)).astype("M8[s]"),
            "item": item_ids[rng.zipf(1.1, count) % len(item_ids)],
        }
    )


def by_cbowkit(log, workers):
    return Corpus.from_table(log, "item", group="session", order="time", workers=workers)


def by_pandas(log):
    return log.sort_values("time", kind="stable").groupby("session")["item"].agg(list)


def events(sample):
    """There are two events for each line of the sample, and twenty in a session or basket."""
    count, path = 2 * len(sample.lines), sample.folder / "log.csv"
    size, read = f"{count:,} events", partial(by_cbowkit, workers=sample.workers)
    for as_text in (False, True):
        log = event_log(count, count // 20, as_text)
        name = f"events, {'string' if as_text else '64-bit'} ids"
        compare(name, size, partial(read, log), "pandas", partial(by_pandas, log))
    pl.from_pandas(log).write_csv(path)
    compare(
        "events, csv", size, partial(read, path), "pandas", lambda: by_pandas(pd.read_csv(path))
    )

    baskets = sample.folder / "baskets.csv"
    baskets.write_text("".join(",".join(row) + "\n" for row in by_pandas(log)))
    compare(
        "format=rows, csv",
        size,
        partial(Corpus, baskets, format="rows"),
        "split, and Corpus",
        lambda: Corpus(line.split(",") for line in baskets.read_text().splitlines()),
    )
