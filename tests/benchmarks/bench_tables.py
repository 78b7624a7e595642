"""Columns beside the same text in a file, and event logs beside pandas."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from measuring import header, once, peak, row, seconds, shown

from cbowkit import Corpus

EVENTS = 10_000_000


def measured(function):
    pa.default_memory_pool().release_unused()
    megabytes = peak(function)[0]
    return seconds(function), f"{megabytes:.0f}"


def texts(options, folder):
    lines = Path(options.corpus).read_text(encoding="utf-8").split("\n")
    frame = pd.DataFrame({"id": range(len(lines)), "text": lines})
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_json(folder / "t.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "t.parquet")
    cases = {
        "text file": functools.partial(Corpus, options.corpus),
        "pandas column": functools.partial(Corpus, frame["text"]),
        "pandas column of objects": functools.partial(Corpus, frame["text"].astype(object)),
        "Polars column": functools.partial(Corpus, pl.Series(lines)),
        "Arrow column": functools.partial(Corpus, pa.array(lines)),
        "from_texts, a list": functools.partial(Corpus.from_texts, lines),
    }
    for suffix in ("csv", "jsonl", "parquet"):
        path = folder / f"t.{suffix}"
        cases[f"from_table, {suffix}"] = functools.partial(Corpus.from_table, path, "text")
        cases[f"the same file 4 times, {suffix}"] = functools.partial(
            Corpus.from_table, [path] * 4, "text"
        )
    header("source", "time", "times the text file's", "peak MB")
    plain = None
    for name, read in cases.items():
        time, megabytes = measured(functools.partial(read, workers=options.workers))
        plain = plain or time
        row(name, shown(time), f"{time / plain:.2f}", megabytes)


def event_log(sessions, as_text):
    rng = np.random.default_rng(0)
    session_ids, item_ids = rng.integers(2**63, size=sessions), rng.integers(2**63, size=100_000)
    if as_text:
        session_ids, item_ids = (
            pd.array([f"{i:016x}" for i in ids], "str") for ids in (session_ids, item_ids)
        )
    return pd.DataFrame(
        {
            "session": session_ids[rng.integers(sessions, size=EVENTS)],
            "time": (1_700_000_000 + rng.integers(10**7, size=EVENTS)).astype("M8[s]"),
            "item": item_ids[rng.zipf(1.1, EVENTS) % len(item_ids)],
        }
    )


def by_pandas(log):
    return log.sort_values("time", kind="stable").groupby("session")["item"].agg(list)


def events(options, folder):
    header("ten million events", "time", "peak MB", "pandas", "its peak MB", "share of its time")
    read = functools.partial(
        Corpus.from_table, column="item", group="session", order="time", workers=options.workers
    )
    for sessions, as_text in [(1_000_000, False), (100_000, False), (1_000_000, True)]:
        log = event_log(sessions, as_text)
        name = f"{sessions:,} sessions, {'string' if as_text else '64-bit'} ids"
        time, megabytes = measured(functools.partial(read, log))
        theirs, peer = once(lambda log=log: peak(functools.partial(by_pandas, log))[0])
        row(name, shown(time), megabytes, shown(theirs), f"{peer:.0f}", f"{time / theirs:.2f}")
    pl.from_pandas(log).write_csv(folder / "log.csv")
    time, megabytes = measured(functools.partial(read, folder / "log.csv"))
    row("the last, from CSV", shown(time), megabytes, "", "", "")


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        texts(options, Path(folder))
        events(options, Path(folder))
