import tempfile

import numpy as np
from measuring import header, row
from scoring import scores
from trainers import million_words, ours, theirs


def main(options):
    header("settings", "gensim s", "cbowkit s", "speed-up", "gensim score", "cbowkit score")

    def compare(name, path, rate=lambda vectors: f"{scores(vectors)[-1]:.3f}", **settings):
        settings = {"workers": options.workers} | settings
        (peer, a), (mine, b) = theirs(path, **settings), ours(path, **settings)
        row(name, f"{peer:.1f}", f"{mine:.2f}", f"{peer / mine:.1f}", rate(a), rate(b))

    compare("50 dimensions", options.corpus, vector_size=50)
    compare("300 dimensions", options.corpus, vector_size=300)
    compare("window 10, 15 negatives", options.corpus, window=10, negative=15)
    compare("one thread", options.corpus, workers=1)
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, million_words(), "%d")
        compare("a million words, 20M tokens, 2 epochs", file.name, lambda _: "", epochs=2)
