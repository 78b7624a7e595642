"""Model and corpus files, and resuming from checkpoints."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit.files import archive

FORMATS = Path(__file__).parent / "formats"
SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16, "epochs": 4} | options)


def assert_same_bits(model, expected):
    assert (model.keys, model.losses, model.settings) == (
        expected.keys,
        expected.losses,
        expected.settings,
    )
    for found, table in zip(model.weights, expected.weights, strict=True):
        assert_equal(found, table)


def test_a_model_opens_on_any_backend(xp, tmp_path):
    model = train(backend=xp)
    model.save(tmp_path / "m")
    for backend in (xp, "numpy"):
        loaded = cbowkit.load_model(tmp_path / "m", backend=backend)
        assert_same_bits(loaded, model)
        assert_equal(loaded.vectors.matrix, model.vectors.matrix)
        assert isinstance(loaded.vectors.matrix, type(cbowkit.get_backend(backend).empty(0)))


def test_safetensors_reads_a_model(tmp_path):
    from safetensors.numpy import load_file

    model = train()
    model.save(tmp_path / "m")
    assert_equal(load_file(tmp_path / "m")["vectors"], model.vectors.matrix)


def test_format_1_still_opens():
    model, corpus = (
        cbowkit.load_model(FORMATS / "model-1.cbow"),
        cbowkit.Corpus.load(FORMATS / "corpus-1.ids"),
    )
    assert model.keys == corpus.keys == ["red", "fox", "猫"]
    assert (model.counts.tolist(), corpus.ids[:6].tolist()) == ([10, 5, 5], [1, 2, 0, 1, 3, 0])
    assert (model.settings.vector_size, model.settings.seed, len(model.losses)) == (2, 7, 3)
    assert_close(model.vectors.matrix, model.weights.input + 1.5 * model.weights.output)
    assert model.vectors.index("RED") == 0
    assert cbowkit.train(corpus, start=model).keys == model.keys


def test_damage_anywhere_is_an_error_or_harmless(tmp_path):
    data, expected = (
        (FORMATS / "model-1.cbow").read_bytes(),
        cbowkit.load_model(FORMATS / "model-1.cbow"),
    )
    refused = 0
    for at in range(len(data)):
        (tmp_path / f"{at}").write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        try:
            assert_same_bits(cbowkit.load_model(tmp_path / f"{at}"), expected)
        except ValueError:
            refused += 1
    assert refused > 0.9 * len(data)
    for size in (0, 5, 100, len(data) - 1):
        (tmp_path / "cut").write_bytes(data[:size])
        with pytest.raises(ValueError, match="damaged"):
            cbowkit.load_model(tmp_path / "cut")


def test_a_newer_or_other_file(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(archive.VERSIONS, "model", 99)
        train().save(tmp_path / "m")
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        cbowkit.load_model(tmp_path / "m")
    with pytest.raises(ValueError, match="corpus file, not a model"):
        cbowkit.load_model(FORMATS / "corpus-1.ids")


def test_stopping_and_resuming_gives_the_same_bits(tmp_path):
    assert len(train(checkpoint=tmp_path / "c", callback=lambda epoch, *_: epoch == 2).losses) == 2
    epochs = []
    for _ in range(2):
        model = train(checkpoint=tmp_path / "c", workers=3, callback=lambda e, *_: epochs.append(e))
        assert_same_bits(model, train())
    assert epochs == [3, 4]


def test_a_checkpoint_resumes_on_any_backend(xp, tmp_path):
    train(checkpoint=tmp_path / "c", callback=lambda *_: True)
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
calls, run = itertools.count(), engine.CpuEngine.run
kill = lambda: next(calls) == 60 and os.kill(os.getpid(), {stop.value})
engine.CpuEngine.run = lambda *arguments: kill() or run(*arguments)
cbowkit.train({SENTENCES}, backend="numpy", vector_size=16, epochs=4, checkpoint="c",
              checkpoint_every={0 if stop == signal.SIGKILL else 999})"""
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
    assert_same_bits(cbowkit.load_model(tmp_path / "c"), model)


def test_outputs_are_checked_first_and_never_replace_inputs(tmp_path):
    text, source = tmp_path / "t.txt", iter(SENTENCES)
    with pytest.raises(FileNotFoundError, match="cannot write"):
        train(source, checkpoint=tmp_path / "no" / "c")
    assert next(source) is SENTENCES[0]
    text.write_text("a b\n" * 9)
    (tmp_path / "link").symlink_to(text)
    model = train(text)
    for save in (model.save, model.vectors.save, cbowkit.Corpus(text).save):
        with pytest.raises(ValueError, match="also an input"):
            save(tmp_path / "link")
    with pytest.raises(ValueError, match="outside the corpus folder"):
        train(tmp_path, checkpoint=tmp_path / "c")
    with pytest.raises(ValueError, match="not a cbowkit model"):
        train(text, checkpoint=text)
    assert text.read_text() == "a b\n" * 9
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="model or corpus file"):
        train(text, start=tmp_path / "m").vectors.save(tmp_path / "m")


def test_a_failed_save_keeps_the_old_file_and_a_good_one_its_permissions(tmp_path):
    import resource

    model, path = train(np.arange(500), min_count=1), tmp_path / "old"
    path.write_text("old")
    path.chmod(0o640)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for save in (model.save, model.vectors.save):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (os.listdir(tmp_path), path.read_text()) == (["old"], "old")
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_finished_checkpoint_keeps_its_vectors(tmp_path, monkeypatch):
    path, sentences = tmp_path / "run.cbow", oracles.zipf_sentences(20)
    options = {"checkpoint": path, "vector_size": 16, "backend": "numpy"}
    with monkeypatch.context() as patch:
        patch.setattr("cbowkit.step.OUTPUT_SHARE", 1.5)
        first = cbowkit.train(sentences, **options)
    stored, again = path.read_bytes(), cbowkit.train(sentences, **options)
    assert_equal(again.vectors.matrix, first.vectors.matrix)
    assert (again.losses, path.read_bytes()) == (first.losses, stored)
