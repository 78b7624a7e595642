import multiprocessing
import threading
import time

from measuring import header, memory, once, row


def measure(paths, workers):
    import cbowkit

    cbowkit.train([[0, 1]] * 9, engine="compiled", backend="numpy", workers=workers)
    before, samples = memory("RssAnon"), []

    def watch():
        while True:
            samples.append(memory("RssAnon"))
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    encoding, corpus = once(lambda: cbowkit.Corpus(paths, workers=workers))
    # The same vocabulary at both sizes, so that the tables are the same too.
    options = {"min_count": 5 * len(paths), "epochs": 1, "workers": workers, "backend": "numpy"}
    training = once(lambda: cbowkit.train(corpus, **options).vectors)[0]
    row(f"{len(corpus):,}", f"{encoding:.2f}", f"{training:.2f}", f"{max(samples) - before:.0f}")


def main(options):
    header("tokens", "encode s", "one epoch s", "peak MB, not file-backed")
    for copies in (1, 10, 30):
        process = multiprocessing.Process(
            target=measure, args=([options.corpus] * copies, options.workers)
        )
        process.start()
        process.join()
