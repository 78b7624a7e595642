"""A corpus file, and what the cases of the width benchmark make from it, each made once."""

from functools import cached_property
from pathlib import Path

from gensim.models import Word2Vec
from measuring import megabytes

import cbowkit


class Sample:
    """`folder` is for the cases' files. `training` holds the settings of both trainers."""

    def __init__(self, path, folder, workers):
        self.path, self.folder, self.workers = str(path), Path(folder), workers
        self.size, self.training = megabytes(path), {"epochs": 1, "workers": workers}
        self.folder.mkdir()

    @cached_property
    def lines(self):
        return Path(self.path).read_text(encoding="utf-8").splitlines()

    def lists(self):
        """These are not kept, since Python's collector would go through them in other cases."""
        return [line.split() for line in self.lines]

    @cached_property
    def model(self):
        return cbowkit.train(self.path, backend="numpy", **self.training)

    @cached_property
    def peer(self):
        """gensim's model of the same words. It is not trained, which changes no timing."""
        peer, counts = Word2Vec(**self.training), self.model.counts.tolist()
        peer.build_vocab_from_freq(dict(zip(self.model.keys, counts, strict=True)))
        return peer
