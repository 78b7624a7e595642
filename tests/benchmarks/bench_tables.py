"""Columns beside the same text in a file, and event logs beside pandas."""

import functools
import tempfile
from pathlib import Path

import polars as pl
import pyarrow as pa
from cases_tables import by_cbowkit, by_pandas, column_readers, event_log, table_files
from measuring import header, once, peak, row, seconds, shown

from cbowkit import Corpus

EVENTS = 10_000_000


def measured(function):
    pa.default_memory_pool().release_unused()
    megabytes = peak(function)[0]
    return seconds(function), f"{megabytes:.0f}"


def texts(options, folder):
    lines = Path(options.corpus).read_text(encoding="utf-8").split("\n")
    cases = {"text file": functools.partial(Corpus, options.corpus)} | column_readers(lines)
    for suffix, path in table_files(lines, folder).items():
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


def events(options, folder):
    header("ten million events", "time", "peak MB", "pandas", "its peak MB", "share of its time")
    read = functools.partial(by_cbowkit, workers=options.workers)
    for sessions, as_text in [(1_000_000, False), (100_000, False), (1_000_000, True)]:
        log = event_log(EVENTS, sessions, as_text)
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
