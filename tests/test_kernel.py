"""The CPU kernel: its threads, its bounds and its cache."""

import ast
import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal
from hypothesis import given, settings
from hypothesis import strategies as st

import cbowkit
from cbowkit.engines.cpu import compiling, engine, threads

SENTENCES = oracles.zipf_sentences()
PACKAGE = Path(cbowkit.__file__).parent


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "epochs": 2} | options)


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr("cbowkit.backend.allowance.cores", lambda: 32)


@settings(max_examples=12)
@given(st.integers(17, 320), st.sampled_from([12, 64, 256]), st.integers(1, 9))
def test_the_same_bits_at_any_thread_count(size, batch_size, window):
    options = {"vector_size": size, "batch_size": batch_size, "window": window}
    # A group of one or two vectors for each thread, so that few row widths are compiled.
    vectors = math.ceil(size / 16)
    first, second = (train(workers=n, **options) for n in (vectors, math.ceil(vectors / 2)))
    assert_close(first.vectors.matrix, train(engine="portable", **options).vectors.matrix, 1e-4)
    assert_equal(second.vectors.matrix, first.vectors.matrix)
    assert second.losses == first.losses


def test_the_same_bits_when_the_threads_change_during_a_run(monkeypatch):
    expected, used, counts = train(workers=1), set(), itertools.cycle([7, 1, 4, 2, 3])

    def record(self, *_):
        self.next = next(counts)
        used.add(self.next)

    monkeypatch.setattr(engine, "_FLOATS_PER_CALL", 40_000)
    monkeypatch.setattr(threads.ThreadCount, "record", record)
    found = train(workers=7)
    assert_equal(found.vectors.matrix, expected.vectors.matrix)
    assert found.losses == expected.losses
    assert used == {1, 2, 3, 4, 7}


def simulated_seconds(groups, phases):
    """What calls take in all, where each phase gives the seconds of a call at each thread count."""
    chooser, total, noise = threads.ThreadCount(groups, groups), 0, np.random.default_rng(0)
    for seconds in phases:
        for _ in range(600):
            time = seconds[chooser.next] * noise.uniform(0.9, 1.1)
            chooser.record(100, time, busy=min(IDLE[chooser.next], time))
            total += time
    return total


IDLE = {7: 0.075, 4: 0.145, 3: 0.22, 2: 0.29, 1: 0.5}
ONE_CORE_SHORT = IDLE | {7: 0.9}
ONE_SLOW_CORE = IDLE | {7: 0.2}
SWAMPED = {7: 4, 4: 4.2, 3: 3, 2: 2, 1: 1}


@pytest.mark.parametrize(
    "phases", [[IDLE], [ONE_CORE_SHORT], [ONE_SLOW_CORE], [SWAMPED], [IDLE, SWAMPED, IDLE]]
)
def test_the_thread_count_follows_the_fastest(phases):
    best = sum(600 * min(seconds.values()) for seconds in phases)
    assert simulated_seconds(7, phases) < (1.01 if phases == [IDLE] else 1.2) * best


def test_no_read_or_write_is_out_of_bounds(python):
    code = f"""
import cbowkit, pytest
from cbowkit.engines.cpu import buffers
cbowkit.backend.allowance.cores = lambda: 3
def train(**options):
    return cbowkit.train({SENTENCES}, backend="numpy", vector_size=40, epochs=1, **options)
for batch_size, window, negative in (1, 1, 1), (24, 9, 3), (64, 70, 7), (4096, 5, 2), (512, 2, 26):
    train(batch_size=batch_size, window=window, negative=negative)

allocate = buffers.allocate
def too_small(*arguments):
    drawn, columns, scratch = allocate(*arguments)
    return drawn, columns, [own._replace(running=own.running[:-1]) for own in scratch]
buffers.allocate = too_small
with pytest.raises(IndexError):
    train(negative=1)
print("done")"""
    assert python(code, NUMBA_BOUNDSCHECK="1") == "done\n"


def test_an_upgrade_runs_the_new_code(python, tmp_path):
    """The function that is cached stays as it was, and one that it calls changes."""
    copy = tmp_path / "cbowkit"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__", "data"))
    folder = copy / "engines" / "cpu"
    (folder / "caller.py").write_text("from .called import value\ndef call(x): return value() + x")
    code = """
from cbowkit.engines.cpu import caller, compiling
print(compiling.compiled(caller.call, 0)(0))
print(sum(compiling._dispatchers[0].stats.cache_hits.values()))
"""
    found = []
    for value in (1, 1, 22):
        (folder / "called.py").write_text(
            f"from .compiling import inner\n@inner\ndef value(): return {value}"
        )
        found.append(python(code, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split())
    assert found == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_the_kernel_imports_only_sources_that_renew_its_cache():
    watched = tuple(f"cbowkit.{name.replace('/', '.')}" for name in compiling.SOURCES)
    texts = [path.read_text(encoding="utf-8") for path in (PACKAGE / "engines/cpu").glob("*.py")]
    modules = {
        node.module
        for text in texts
        if "@inner" in text
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cbowkit")
    }
    assert "cbowkit.engines.cpu.machine" in modules
    assert [name for name in modules if not name.startswith(watched)] == []
