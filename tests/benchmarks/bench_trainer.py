import numpy as np
from measuring import header, row
from scoring import figures, score_names, scores
from trainers import MODELS, ours, theirs


def main(options):
    header("model", "trainer", "seconds", "speed-up", *score_names())
    common = {"workers": options.workers, "vector_size": options.dimensions}
    for model in options.only.split(",") if options.only else MODELS:
        runs = {ours: [], theirs: []}
        for seed in range(1, options.seeds + 1):
            for train, settings in zip(runs, MODELS[model], strict=True):
                time, vectors = train(options.corpus, seed=seed, **common, **settings)
                runs[train].append([time, *scores(vectors)])
        mine, peer = (np.mean(values, axis=0) for values in runs.values())
        row(model, "gensim", f"{peer[0]:.1f}", "", *figures(peer[1:]))
        row(model, "cbowkit", f"{mine[0]:.1f}", f"{peer[0] / mine[0]:.1f}", *figures(mine[1:]))
