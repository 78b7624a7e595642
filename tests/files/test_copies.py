"""Copies by pickle, deepcopy and joblib give the answers of what they were copied from."""

import copy
import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
from backends import assert_equal

import cbowkit
from cbowkit.files.archive import write_archive
from cbowkit.files.keys import pack_keys

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture(params=["pickle", "deepcopy", "joblib"])
def copied(request):
    def through_a_worker(value):
        return joblib.Parallel(2, max_nbytes=8)([joblib.delayed(lambda x: x)(value)])[0]

    return {
        "pickle": lambda value: pickle.loads(pickle.dumps(value)),
        "deepcopy": copy.deepcopy,
        "joblib": through_a_worker,
    }[request.param]


@pytest.mark.parametrize("mmap", [False, True])
def test_vectors_whose_file_was_replaced(copied, tmp_path, mmap):
    shutil.copy(FORMATS / "model-1.cbow", path := tmp_path / "m")
    vectors, model = cbowkit.load_vectors(path, mmap=mmap), cbowkit.load_model(path)
    arrays = {"keys": pack_keys(list("abc")), "vectors": np.ones((3, 2), np.float32)}
    write_archive(path, "model", {"spelling": {}}, arrays)
    for twin in (copied(vectors), copied(model).vectors):
        assert twin.most_similar("RED") == model.vectors.most_similar("red")
        assert (type(twin.matrix), twin.matrix.flags.writeable) == (np.ndarray, False)
    assert copied(model).predict(["red"]) == model.predict(["red"])


def test_corpora(copied, tmp_path):
    cbowkit.Corpus([["a", "b"], ["b", "c"]]).save(tmp_path / "c")
    corpora = [cbowkit.Corpus.load(tmp_path / "c"), cbowkit.Corpus([[7, 8]]), cbowkit.Corpus([])]
    cbowkit.Corpus([["other"]]).save(tmp_path / "c")
    for corpus in corpora:
        ids, twin = corpus.ids, copied(corpus)
        assert (len(twin), twin.keys) == (len(corpus), corpus.keys)
        assert (twin.fingerprint, twin.ids.flags.writeable) == (corpus.fingerprint, False)
        assert_equal(twin.ids, ids)


def test_batches_go_on_from_the_same_place(copied):
    stream = cbowkit.batches(np.arange(99), batch_size=16, epochs=2, start=1, backend="numpy")
    next(stream)
    for found, expected in zip(copied(stream), stream, strict=True):
        for field, value in zip(found, expected, strict=True):
            assert_equal(field, value)


def test_the_blocks_and_errors(copied):
    contexts, target = (
        cbowkit.convert_one_hot(ids, 5, sparse=True)
        for ids in cbowkit.create_contexts_target(np.arange(5), 1)
    )
    layer = cbowkit.SimpleCBOW(5, 3)
    loss = layer.forward(contexts, target)
    twin, contexts, target, _ = copied((layer, contexts, target, cbowkit.Adam()))
    assert twin.forward(contexts, target) == loss
    with pytest.raises(KeyError) as error:
        cbowkit.Vectors(["ship"], [[1]])["shipp"]
    assert str(copied(error.value)) == str(error.value)
