"""The CPU kernel: its threads, its bounds and its cache."""

import ast
import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal
from hypothesis import given, settings
from hypothesis import strategies as st

import cbowkit
from cbowkit.engines.cpu import buffers, compiling, engine, threads

SENTENCES = oracles.zipf_sentences()
PACKAGE = Path(cbowkit.__file__).parent


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "epochs": 2} | options)


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr("cbowkit.host.allowance.cores", lambda: 32)


@settings(max_examples=12)
@given(st.integers(1, 320), st.sampled_from([12, 64, 256]), st.integers(1, 9), st.integers(2, 24))
def test_the_same_bits_at_any_thread_count(size, batch_size, window, workers):
    options = {"vector_size": size, "batch_size": batch_size, "window": window}
    first, second = (train(workers=n, **options) for n in (1, workers))
    assert_close(first.vectors.matrix, train(engine="portable", **options).vectors.matrix, 1e-4)
    assert_equal(second.vectors.matrix, first.vectors.matrix)
    assert second.losses == first.losses


@given(
    st.sampled_from([1, 5, 6, 48, 256, 4096]),
    st.integers(1, 12),
    st.integers(1, 12),
    st.integers(1, 70),
    st.sampled_from([None, None, 2, 3]),
)
def test_the_kernel_is_the_step(kind, batch_size, window, negative, size, words):
    options = kind | {"batch_size": batch_size, "window": window, "vector_size": size}
    if "negative" in kind or "hierarchical" not in kind:
        options["negative"] = negative
    fused, portable = (
        train(SENTENCES[:40], epochs=1, min_count=2, max_vocab_size=words, engine=e, **options)
        for e in ("auto", "portable")
    )
    assert_close(fused.weights.input, portable.weights.input, 1e-4)
    assert_close(fused.weights.output, portable.weights.output, 1e-4)
    assert_close(fused.losses, portable.losses)


@pytest.mark.once
@pytest.mark.parametrize(("size", "batch_size"), [(100, 256), (200, 12)])
def test_the_same_bits_at_common_thread_counts(size, batch_size):
    options = {"vector_size": size, "batch_size": batch_size}
    first, *others = (train(workers=n, **options) for n in (1, 2, 4, 8))
    assert_close(first.vectors.matrix, train(engine="portable", **options).vectors.matrix, 1e-4)
    for other in others:
        assert_equal(other.vectors.matrix, first.vectors.matrix)
        assert other.losses == first.losses
    assert not np.array_equal(train(seed=2, **options).vectors.matrix, first.vectors.matrix)


@pytest.mark.once
def test_each_model_has_the_same_bits_at_any_thread_count(kind):
    first, *others = (train(vector_size=60, batch_size=128, workers=n, **kind) for n in (6, 3, 1))
    for other in others:
        assert_equal(other.weights.input, first.weights.input)
        assert_equal(other.weights.output, first.weights.output)
        assert other.losses == first.losses


def test_the_same_bits_when_the_threads_change_during_a_run(monkeypatch):
    expected, used, counts = train(workers=1), set(), itertools.cycle([7, 1, 9, 4, 2, 3])

    def record(self, *_):
        self.next = next(counts)
        used.add(self.next)

    monkeypatch.setattr(engine, "_FLOATS_PER_CALL", 40_000)
    monkeypatch.setattr(threads.ThreadCount, "record", record)
    found = train(workers=9)
    assert_equal(found.vectors.matrix, expected.vectors.matrix)
    assert found.losses == expected.losses
    assert used == {1, 2, 3, 4, 7, 9}


def test_the_same_bits_when_chunks_are_loaded_ahead(monkeypatch):
    monkeypatch.setattr("cbowkit.sampling.plan.PIECE", 32)
    expected, found = (train(vector_size=16, workers=n) for n in (1, 3))
    assert_equal(found.vectors.matrix, expected.vectors.matrix)
    assert found.losses == expected.losses


def test_the_same_bits_when_the_marks_of_rows_run_out(monkeypatch):
    expected, allocate, hands = train(workers=1), buffers.allocate, []

    def nearly_used_up(*arguments):
        made = allocate(*arguments)
        if len(arguments) == 1:
            hands.append(made[2][0][0].hand)
            hands[0][2] = 2**32 - 5000
        return made

    monkeypatch.setattr(buffers, "allocate", nearly_used_up)
    assert_equal(train(workers=1).vectors.matrix, expected.vectors.matrix)
    assert hands[0][2] < 2**31


def test_a_row_may_have_more_hits_than_32_bits_hold():
    shape = {"window": 1000, "negative": 1000, "batch_size": 4096, "vector_size": 4}
    model = train([["a", "b"] * 2048], skipgram=True, sample=0, epochs=3, **shape)
    assert model.losses[-1] < model.losses[0]


def test_a_toy_needs_no_compiler_and_learns_the_same(python, tmp_path):
    code = f"""
import sys, cbowkit
cbowkit.train({SENTENCES[:20]}, backend="numpy", min_count=1, epochs=2).save("toy.cbow")
print("numba" in sys.modules)"""
    assert python(code) == "False\n"
    toy, compiled = cbowkit.load_model(tmp_path / "toy.cbow"), train(SENTENCES[:20], min_count=1)
    assert_close(toy.weights.input, compiled.weights.input, 1e-4)


@pytest.mark.once
def test_one_compilation_serves_every_size_and_is_announced(python, tmp_path):
    code = f"""
import contextlib, io, cbowkit
for size, negative in (50, 5), (100, 3), (300, 12):
    with contextlib.redirect_stderr(io.StringIO()) as screen:
        cbowkit.train({SENTENCES}, backend="numpy", engine="compiled", vector_size=size,
                      negative=negative, progress=True)
    print("compiling for this CPU" in screen.getvalue())"""
    found = python(code, NUMBA_CACHE_DIR=str(tmp_path), FORCE_COLOR="1", TERM="xterm")
    assert found.split() == ["True", "False", "False"]


@pytest.mark.once
def test_no_read_or_write_is_out_of_bounds(python):
    code = f"""
import cbowkit, pytest
from cbowkit.engines.cpu import buffers, engine
engine._FEWEST = 0
cbowkit.host.allowance.cores = lambda: 4
def train(**options):
    fixed = dict(backend="numpy", engine="compiled", vector_size=40, epochs=1)
    return cbowkit.train({SENTENCES}, **fixed, **options)
for batch_size, window, negative in (1, 1, 1), (24, 9, 3), (64, 70, 7), (4096, 5, 2), (512, 2, 26):
    shape = dict(batch_size=batch_size, window=window, negative=negative)
    train(**shape)
    train(**shape, skipgram=True)
    train(**shape, skipgram=True, hierarchical=True)
    for options in shape, shape | dict(negative=0), shape | dict(max_vocab_size=1):
        train(**options, hierarchical=True)

allocate = buffers.allocate
def too_small(*arguments):
    *common, own = allocate(*arguments)
    return *common, [(a, b._replace(running=b.running[:-1])) for a, b in own]
buffers.allocate = too_small
with pytest.raises(IndexError):
    train(negative=1)
print("done")"""
    assert python(code, NUMBA_BOUNDSCHECK="1") == "done\n"


@pytest.mark.once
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
    for path in (tmp_path / "cache").rglob("*.nbc"):  # as a crash may leave them
        path.write_bytes(b"")
    found = [python(code, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split() for _ in range(2)]
    assert found == [["22", "0"], ["22", "1"]]


def test_the_kernel_imports_only_sources_that_renew_its_cache():
    watched = tuple(f"cbowkit.{name.replace('/', '.')}" for name in compiling.SOURCES)
    texts = [path.read_text(encoding="utf-8") for path in (PACKAGE / "engines/cpu").rglob("*.py")]
    modules = {
        node.module
        for text in texts
        if re.search(r"@in(ner|trinsic)|w: Workspace", text)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cbowkit")
    }
    assert "cbowkit.engines.cpu.machine.vectors" in modules
    assert [name for name in modules if not name.startswith(watched)] == []
