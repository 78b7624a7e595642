"""Model and corpus files."""

import os
import shutil
from pathlib import Path

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal, assert_same_bits

import cbowkit
from cbowkit.files import archive

FORMATS = Path(__file__).parents[1] / "formats"
SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16, "epochs": 4} | options)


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
    assert (model.vectors.index("RED"), model.mix, model.settings.ns_exponent) == (0, 1.5, 0.75)
    assert cbowkit.train(corpus, start=model).keys == model.keys


@pytest.mark.parametrize(("name", "carried"), [("checkpoint-1", False), ("carried-1", True)])
def test_a_checkpoint_of_format_1_resumes(tmp_path, name, carried):
    """Each was stopped after the first of three epochs. Its "end" is what its own release gave."""
    corpus = cbowkit.Corpus.load(FORMATS / "corpus-1.ids")
    options = {
        "vector_size": 2,
        "epochs": 3,
        "start": FORMATS / "model-1.cbow" if carried else None,
    }
    shutil.copy(FORMATS / f"{name}.cbow", tmp_path / "c")
    stopped = cbowkit.load_model(tmp_path / "c")
    assert (stopped.mix, len(stopped.losses), stopped.settings.skipgram) == (0.75, 1, False)
    resumed = train(corpus, checkpoint=tmp_path / "c", **options)
    assert resumed.losses[0] == stopped.losses[0]
    assert_close(resumed.vectors.matrix, cbowkit.load_vectors(FORMATS / f"{name}-end.txt").matrix)
    assert archive.Archive(tmp_path / "c").version == archive.VERSIONS["model"]


def test_format_2_still_opens():
    model = cbowkit.load_model(FORMATS / "model-2.cbow")
    settings = model.settings
    assert (settings.skipgram, settings.hierarchical, settings.ns_exponent) == (True, True, -0.5)
    assert model.keys == ["red_fox", "ox", "猫"]
    assert model.paths.tolist() == [[2, -1], [0, 3], [1, 3]]
    assert model.read([["red", "fox", "ox"]]).keys == ["red_fox", "ox"]
    assert model.vectors.most_similar("box")[0][0] in ("ox", "red_fox")
    assert len(model.waiting) == 1
    assert sum(chance for _, chance in model.predict(["ox"])) == pytest.approx(1)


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
    with pytest.raises(ValueError, match="also an input"):
        train(text, checkpoint=text)
    with pytest.raises(ValueError, match="not a cbowkit model"):
        train(checkpoint=text)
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
