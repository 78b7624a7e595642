"""Resuming from checkpoints."""

import os
import signal
import subprocess
import sys

import oracles
import pytest
from backends import assert_close, assert_equal, assert_same_bits

import cbowkit

SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16, "epochs": 4} | options)


def test_stopping_and_resuming_gives_the_same_bits(tmp_path, kind):
    options = {"checkpoint": tmp_path / "c"} | kind
    assert len(train(callback=lambda epoch, *_: epoch == 2, **options).losses) == 2
    epochs = []
    for _ in range(2):
        model = train(workers=3, callback=lambda e, *_: epochs.append(e), **options)
        assert_same_bits(model, train(**kind))
    assert epochs == [3, 4]


def test_a_run_that_grew_a_tree_resumes(tmp_path):
    options = {"start": train(SENTENCES[:20], hierarchical=True)}
    train(checkpoint=tmp_path / "c", callback=lambda *_: True, **options)
    assert_same_bits(train(checkpoint=tmp_path / "c", **options), train(**options))


def test_a_checkpoint_resumes_on_any_backend(xp, tmp_path):
    train(checkpoint=tmp_path / "c", callback=lambda epoch, *_: epoch == 3)
    model = train(checkpoint=tmp_path / "c", backend=xp, engine="portable")
    assert_close(model.vectors.matrix, train().vectors.matrix, 1e-4)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_killed_in_mid_epoch_resumes_to_the_same_bits(tmp_path, monkeypatch, stop):
    monkeypatch.setattr("cbowkit.sampling.plan.PIECE", 64)
    code = f"""
import itertools, os, signal, cbowkit
from cbowkit.engines.cpu import engine
signal.signal(signal.SIGINT, signal.default_int_handler)
cbowkit.sampling.plan.PIECE, engine._FLOATS_PER_CALL = 64, 20_000
calls, run = itertools.count(), engine.CpuEngine.train
kill = lambda: next(calls) == 60 and os.kill(os.getpid(), {stop.value})
engine.CpuEngine.train = lambda *arguments: kill() or run(*arguments)
cbowkit.train({SENTENCES}, backend="numpy", vector_size=16, epochs=4, checkpoint="c",
              engine="compiled", checkpoint_every={0 if stop == signal.SIGKILL else 999})"""
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode
        == -stop
    )
    position = cbowkit.load_model(tmp_path / "c").position
    assert position.batch > 0
    assert 0 < len(position.losses) < 4
    (leftover := tmp_path / ".c.cbowkit-x.99999999.partial").mkdir()  # of a kill, long ago
    os.utime(leftover, (0, 0))
    assert_same_bits(train(checkpoint=tmp_path / "c"), train())
    assert os.listdir(tmp_path) == ["c"]


def test_another_run_cannot_resume_or_replace_a_checkpoint(tmp_path):
    model = train(checkpoint=tmp_path / "c")
    with pytest.raises(ValueError, match="not a checkpoint of this corpus"):
        train(SENTENCES[::-1], checkpoint=tmp_path / "c")
    with pytest.raises(ValueError, match=r"window=5 \(now 2\)"):
        train(window=2, checkpoint=tmp_path / "c")
    with pytest.raises(ValueError, match=r"skipgram=False \(now True\)"):
        train(skipgram=True, checkpoint=tmp_path / "c")
    assert_same_bits(cbowkit.load_model(tmp_path / "c"), model)


def test_a_finished_checkpoint_keeps_its_vectors(tmp_path, monkeypatch):
    path, sentences = tmp_path / "run.cbow", oracles.zipf_sentences(20)
    options = {"checkpoint": path, "vector_size": 16, "backend": "numpy"}
    with monkeypatch.context() as patch:
        patch.setattr("cbowkit.training.preparing.MIX", 1.5)
        first = cbowkit.train(sentences, **options)
    stored, again = path.read_bytes(), cbowkit.train(sentences, **options)
    assert_equal(again.vectors.matrix, first.vectors.matrix)
    assert (again.losses, path.read_bytes()) == (first.losses, stored)
