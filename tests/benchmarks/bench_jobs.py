"""Users' jobs at the defaults, beside gensim's CBOW. gensim gets the better of two rates in the
made-up jobs, and is shown with the mix of its two tables as well."""

import collections
import functools
from pathlib import Path

import jobs
import jobs_data
import numpy as np
from gensim.models import Word2Vec
from measuring import header, row
from scoring import PAIRS, figures, score_names, scores

import cbowkit

GRAPHS = {
    "2,000 nodes in 10 blocks": {},
    "the same, with uneven degrees": {"skew": 0.8},
    "dense, with weak blocks": {"inside": 0.1, "outside": 0.02},
    "5,000 nodes, few short walks": {
        "nodes": 5000,
        "blocks": 25,
        "inside": 0.02,
        "outside": 0.0004,
        "count": 5,
        "steps": 20,
    },
}


def vectors_of(model, mix=0.0):
    return cbowkit.Vectors(model.wv.index_to_key, model.wv.vectors + mix * model.syn1neg)


def means(options, measure):
    """The mean over the seeds of each row that `measure(seed)` gives, by its name."""
    runs = [measure(seed) for seed in range(1, options.seeds + 1)]
    return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}


def text(options, train):
    counts = collections.Counter(Path(options.corpus).read_text(encoding="utf-8").split())
    synonyms = jobs.synonyms_in(Path(options.sets, "synonyms.txt"))
    labelled = {}
    for path in options.documents:
        lines = [line.split("\t") for line in Path(path).read_text(encoding="utf-8").splitlines()]
        labelled[Path(path).stem] = [words.split() for _, words in lines], [a for a, _ in lines]

    def measure(seed):
        peer = Word2Vec(corpus_file=options.corpus, alpha=0.05, seed=seed, workers=options.workers)
        found = {"gensim": vectors_of(peer), "gensim, mixed": vectors_of(peer, 0.75)}
        found["cbowkit"] = train(options.corpus, seed=seed).vectors
        return {
            name: [
                *scores(vectors),
                *jobs.neighbours(vectors, counts, synonyms),
                *(jobs.accuracy(vectors, *data) for data in labelled.values()),
            ]
            for name, vectors in found.items()
        }

    kinds = [f"{k}: {m}" for k in ("common", "middling", "rare") for m in ("synonym", "rare")]
    header("trainer", *score_names(), *kinds, *labelled)
    for name, values in means(options, measure).items():
        row(name, *figures(values))


def beside_gensim(sentences, seed, train, score):
    peers = [Word2Vec(sentences, alpha=alpha, seed=seed, workers=1) for alpha in (0.025, 0.05)]
    theirs = [max(score(vectors_of(peer, mix)) for peer in peers) for mix in (0, 0.75)]
    return [*theirs, score(train(sentences, seed=seed).vectors)]


def made_up(options, train):
    def measure(seed):
        found = {}
        for name, shape in GRAPHS.items():
            walks, blocks = jobs_data.walks(seed, **shape)
            score = functools.partial(jobs.same_block, blocks=blocks)
            found[f"walks: {name}"] = beside_gensim(walks, seed, train, score)
        for count in (20_000, 100_000):
            sessions = jobs_data.sessions(seed, count + 3000)
            score = functools.partial(jobs.next_item, sessions=sessions[count:])
            found[f"next item: {count:,} sessions"] = beside_gensim(
                sessions[:count], seed, train, score
            )
        return found

    header("job", "gensim", "gensim, mixed", "cbowkit")
    for name, values in means(options, measure).items():
        row(name, *figures(values))


def daily(options, train):
    def hit_rates(model, sessions):
        asked = [session for session in sessions if session[-2] in model.vectors]
        hits = sum(s[-1] in dict(model.predict([s[-2]], exclude=[s[-2]])) for s in asked)
        return [jobs.next_item(model.vectors, sessions), hits / len(sessions)]

    def measure(seed, first, each):
        sessions = jobs_data.sessions(seed, first + 10 * each + 3000)
        sessions, held_out = sessions[:-3000], sessions[-3000:]
        model = before = train(sessions[:first], seed=seed)
        peer = Word2Vec(sessions[:first], alpha=0.05, seed=seed, workers=1)
        for day in (sessions[at : at + each] for at in range(first, len(sessions), each)):
            model = train(day, start=model, seed=seed)
            peer.build_vocab(day, update=True)
            peer.train(day, total_examples=len(day), epochs=5)
        rates = [hit_rates(m, held_out) for m in (before, model, train(sessions, seed=seed))]
        return {"": [jobs.next_item(vectors_of(peer), held_out), *np.ravel(rates, "F")]}

    stages = [
        f"{m}: {s}" for m in ("cosine", "predict") for s in ("before", "updated", "retrained")
    ]
    header("sessions", "gensim, updated", *stages)
    for first, each in ((50_000, 3000), (10_000, 10_000)):
        found = means(options, functools.partial(measure, first=first, each=each))
        row(f"{first:,}, then {each:,} a day", *figures(found[""]))


def fine_tuning(options, train):
    """Carry on with `--more` text, from a model of the corpus and from `--vectors`."""
    model, more = train(options.corpus), cbowkit.Corpus(options.more)
    starts = {"a model": model, "its vectors": model.vectors}
    starts |= {Path(path).name: cbowkit.load_vectors(path) for path in options.vectors}
    common = [more.keys[i] for i in np.flatnonzero(more.counts >= 300)]
    header("start", *(f"change in {name}" for name in PAIRS), "common words' cosine", "new length")
    for name, start in starts.items():
        old = getattr(start, "vectors", start)
        before = [cbowkit.evaluate_pairs(old, path).spearman for path in PAIRS.values()]

        def measure(seed, start=start, old=old, before=before):
            vectors = train(more, start=start, seed=seed).vectors
            kept = cbowkit.Vectors(old.keys, vectors.matrix[: len(old)])
            after = [cbowkit.evaluate_pairs(kept, path).spearman for path in PAIRS.values()]
            moved = [old.mean_vector([k]) @ kept.mean_vector([k]) for k in common if k in old]
            lengths = np.split(np.linalg.norm(vectors.matrix, axis=1), [len(old)])
            ratio = np.median(lengths[1]) / np.median(lengths[0])
            return {"": [*np.subtract(after, before), np.mean(moved), ratio]}

        row(name, *figures(means(options, measure)[""]))


def main(options):
    train = functools.partial(cbowkit.train, backend="numpy", workers=options.workers)
    parts = {"text": text, "made-up": made_up, "daily": daily, "fine-tuning": fine_tuning}
    for name in options.only.split(",") if options.only else parts:
        if (name == "text" and not options.sets) or (name == "fine-tuning" and not options.more):
            print(f"\nLeaving out {name}, which needs {'--sets' if name == 'text' else '--more'}.")
        else:
            parts[name](options, train)
