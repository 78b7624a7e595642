from pathlib import Path

from backends import assert_equal

from cbowkit.compat import Word2Vec


def test_format_1_still_opens():
    model = Word2Vec.load(Path(__file__).parents[1] / "formats" / "compat-1.model")
    assert (model.wv.index_to_key[0], model.window, model.corpus_count) == ("red", 2, 10)
    assert_equal(model.wv["猫"], model.native.vectors["猫"])
    assert model.train([["red", "fox"]] * 5, total_examples=5, epochs=1) == (10, 10)
