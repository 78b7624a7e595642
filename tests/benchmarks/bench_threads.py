import os

import gensim
from measuring import header, once, row
from trainers import SETTINGS, epoch_seconds

import cbowkit


def main(options):
    """Whole epochs, with the vocabulary already counted."""
    corpus, peer = cbowkit.Corpus(options.corpus), gensim.models.Word2Vec(alpha=0.05, **SETTINGS)
    peer.build_vocab(corpus_file=options.corpus)
    header("threads", "gensim M words/s", "cbowkit M words/s", "speed-up")
    for threads in (n for n in (1, 2, 4, 8, 16) if n <= os.cpu_count()):
        peer.workers = threads
        theirs = once(
            lambda: peer.train(corpus_file=options.corpus, total_words=len(corpus), epochs=1)
        )[0]
        mine = epoch_seconds(corpus, **SETTINGS | {"epochs": 3}, workers=threads, backend="numpy")[
            0
        ]
        row(
            threads,
            *(f"{len(corpus) / time / 1e6:.1f}" for time in (theirs, mine)),
            f"{theirs / mine:.1f}",
        )
