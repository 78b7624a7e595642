import numpy as np
from measuring import header, row
from trainers import SCORES, figures, ours, scores, theirs


def main(options):
    header("trainer", "seed", "seconds", *SCORES)
    results = {"gensim": [], "cbowkit": []}
    for seed in range(1, options.seeds + 1):
        for name, train in (("gensim", theirs), ("cbowkit", ours)):
            time, vectors = train(
                options.corpus, seed=seed, workers=options.workers, vector_size=options.dimensions
            )
            results[name].append([time, *scores(vectors)])
            row(name, seed, f"{time:.2f}", *figures(results[name][-1][1:]))
    peer, mine = (np.mean(values, axis=0) for values in results.values())
    for name, means in (("gensim", peer), ("cbowkit", mine)):
        row(name, "mean", f"{means[0]:.2f}", *figures(means[1:]))
    print(f"\n{peer[0] / mine[0]:.1f}x as fast, mean score {mine[-1] - peer[-1]:+.3f}")
