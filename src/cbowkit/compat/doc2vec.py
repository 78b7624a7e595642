"""Doc2Vec, which can be imported beside the other classes, and says on use that it is not here."""

from typing import Any, NoReturn

from cbowkit.compat.refusals import refuse


def _refuse(*_: Any, **__: Any) -> NoReturn:
    refuse("Doc2Vec", "keep gensim for it, or average word vectors with wv.get_mean_vector")


class Doc2Vec:
    __init__ = load = _refuse


class TaggedDocument:
    __init__ = _refuse
