"""`TextEmbedder` among scikit-learn's tools."""

import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from backends import assert_equal

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import cbowkit
from cbowkit.sklearn import TextEmbedder
from cbowkit.training.settings import SETTINGS

SENTENCES = oracles.two_topics()
TEXTS = [" ".join(sentence).upper() for sentence in SENTENCES]
LABELS = [sentence[0][0] for sentence in SENTENCES]
SMALL = {"vector_size": 16, "backend": "numpy"}


def test_it_is_train_and_embed():
    model = cbowkit.train(pd.Series(TEXTS), tokenizer="words", window=2, **SMALL)
    embedder = TextEmbedder(window=2, weighted=True, **SMALL)
    for documents in ([None, *TEXTS], iter([[], *SENTENCES])):
        assert_equal(embedder.fit_transform(documents), model.embed(["", *TEXTS], weighted=True))
    assert_equal(pickle.loads(pickle.dumps(embedder)).transform(TEXTS), embedder.transform(TEXTS))


def test_every_setting_is_a_parameter():
    assert TextEmbedder().get_params().keys() > SETTINGS.keys()
    assert repr(clone(TextEmbedder().set_params(epochs=2))) == "TextEmbedder(epochs=2)"
    with pytest.raises(TypeError, match="'epoch'"):
        TextEmbedder(epoch=2)
    with pytest.raises(ValueError, match="epochs must be at least 1"):
        TextEmbedder(epochs=0).fit(TEXTS)
    with pytest.raises(NotFittedError):
        TextEmbedder().transform(TEXTS)


def test_a_tokenizer_function_is_kept():
    embedder = TextEmbedder(tokenizer=str.split, **SMALL).fit(TEXTS)
    assert_equal(embedder.transform(["A1"])[0], embedder.model_.vectors["A1"])


@pytest.mark.once
def test_a_search_on_several_processes():
    pipeline = make_pipeline(TextEmbedder(**SMALL), LogisticRegression())
    search = GridSearchCV(pipeline, {"textembedder__window": [2, 4]}, cv=2, n_jobs=2)
    assert search.fit(TEXTS, LABELS).best_score_ > 0.95
    assert search.predict(["a1 a2", "b3 b4"]).tolist() == ["a", "b"]


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_frames_in_and_out(output):
    frame = pd.DataFrame({"text": TEXTS}, index=np.arange(len(TEXTS)) + 7)
    embedder = TextEmbedder(**SMALL).set_output(transform=output)
    found = embedder.fit_transform(frame["text"])
    assert list(found.columns) == [f"textembedder{i}" for i in range(16)]
    if output == "pandas":
        assert found.index.equals(frame.index)
    columns = make_column_transformer((TextEmbedder(**SMALL), "text"))
    assert_equal(columns.fit_transform(frame), found.to_numpy())


@pytest.mark.parametrize(
    "name",
    [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "transformers_unfitted",
    ],
)
def test_the_estimator_checks_that_fit_no_numbers(name):
    getattr(estimator_checks, f"check_{name}")("TextEmbedder", TextEmbedder())
