"""The measures of users' jobs. Each takes `cbowkit.Vectors`, whoever trained them."""

import numpy as np

COUNT_OF_RARE = 20


def synonyms_in(path):
    found = {}
    with open(path, encoding="utf-8") as lines:
        for words in map(str.split, lines):
            for word in words:
                found.setdefault(word, set()).update(set(words) - {word})
    return found


def neighbours(vectors, counts, synonyms):
    """For common, middling and rare words: how often a synonym is in the top ten, and the share
    of the top ten that is rare. Common words are those ranked 100 to 2,000."""
    ranked = sorted(vectors.keys, key=lambda key: (-counts[key], key))
    middling = [key for key in ranked if COUNT_OF_RARE <= counts[key] < 100]
    rare, found = [key for key in ranked if counts[key] < COUNT_OF_RARE], []
    for keys in (ranked[100:2000], middling, rare):
        keys = [key for key in keys if any(word in vectors for word in synonyms.get(key, ()))]
        keys = keys[:: len(keys) // 3000 + 1]
        lists = [[word for word, _ in near] for near in vectors.most_similar_batch(keys)]
        hits = [not synonyms[key].isdisjoint(near) for key, near in zip(keys, lists, strict=True)]
        found += [np.mean(hits), np.mean([counts[w] < COUNT_OF_RARE for n in lists for w in n])]
    return found


def accuracy(vectors, documents, labels):
    """Of logistic regression on the documents' mean vectors, over five folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.preprocessing import scale

    means = scale(np.array([vectors.mean_vector(words) for words in documents], float))
    return cross_val_score(LogisticRegression(max_iter=1000), means, labels).mean()


def next_item(vectors, sessions):
    """How often a session's last item is among the ten nearest to the one before it."""
    asked = [session for session in sessions if session[-2] in vectors]
    lists = vectors.most_similar_batch([session[-2] for session in asked])
    return sum(s[-1] in dict(near) for s, near in zip(asked, lists, strict=True)) / len(sessions)


def same_block(vectors, blocks):
    """How often a node's nearest node is in its block."""
    nearest = [near[0][0] for near in vectors.most_similar_batch(vectors.keys, 1)]
    return np.mean(blocks[np.array(nearest, int)] == blocks[np.array(vectors.keys, int)])
