"""Plain loops that the library is checked against, and the corpora that they are run on."""

import collections
import heapq
import math

import numpy as np

import cbowkit

MODELS = {
    "cbow": {},
    "skipgram": {"skipgram": True},
    "tree": {"hierarchical": True},
    "skipgram, tree": {"skipgram": True, "hierarchical": True},
    "both": {"hierarchical": True, "negative": 5},
    "skipgram, both": {"skipgram": True, "hierarchical": True, "negative": 5},
}


def contexts_target(corpus, window):
    contexts, target = [], []
    for i in range(window, len(corpus) - window):
        row = []
        for offset in range(-window, window + 1):
            if offset != 0:
                row.append(corpus[i + offset])
        contexts.append(row)
        target.append(corpus[i])
    return np.array(contexts, int).reshape(-1, 2 * window), np.array(target, int)


def one_hot(ids, size):
    result = np.zeros((*ids.shape, size), np.int32)
    for index in np.ndindex(ids.shape):
        result[(*index, ids[index])] = 1
    return result


def co_matrix(corpus, size, window):
    result = np.zeros((size, size), np.int32)
    for i, word in enumerate(corpus):
        for j in range(max(i - window, 0), min(i + window + 1, len(corpus))):
            if j != i:
                result[word, corpus[j]] += 1
    return result


def ppmi(counts):
    result, sums, total = np.zeros(counts.shape, np.float32), counts.sum(axis=0), counts.sum()
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            ratio = counts[i, j] * total / max(sums[i] * sums[j], 1)
            result[i, j] = max(0, np.log2(ratio + 1e-8))
    return result


def finite_differences(function, array, step=1e-6):
    """The gradient of `function()` by a float64 array that it reads."""
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        kept = array[index]
        array[index] = kept + step
        above = function()
        array[index] = kept - step
        gradient[index] = (above - function()) / (2 * step)
        array[index] = kept
    return gradient


def step(
    inputs, outputs, batch, rate, decay, cap=1, norm_cap=1, skipgram=False, paths=None, paces=None
):
    """One step of any model, an example at a time.

    Returns both tables, the mean loss for a word predicted, and the number of those words.
    """
    tables, updates, loss, count = (inputs.astype(float), outputs.astype(float)), [], 0, 0

    def code(word):
        """The output rows that predict a word, with their labels."""
        own = [(word, 1)] if batch.negatives.shape[1] else []
        links = [] if paths is None else [link for link in paths[word] if link >= 0]
        return own + [(len(outputs) - len(inputs) + link // 2, link % 2) for link in links]

    for contexts, inside, target, negatives, real in zip(*batch, strict=True):
        if not real:
            continue
        given, predicted = contexts[inside], [target]
        against = [(word, 0, 1) for word in negatives if word != target]
        if skipgram:
            given, predicted = predicted, given
            against = [(word, 0, len(predicted) / 2) for word in negatives]
        hidden, error, n = tables[0][given].mean(axis=0), 0, len(predicted)
        for row, label, weight in [(*c, 1) for word in predicted for c in code(word)] + against:
            chance = 1 / (1 + math.exp(-hidden @ tables[1][row]))
            loss -= weight * math.log(chance if label else 1 - chance)
            error = error + weight * (label - chance) * tables[1][row]
            pull = weight * (label - chance) * hidden * min(1, norm_cap / (hidden @ hidden))
            updates.append((1, row, pull, weight))
        # A word's own rows decay, and count a hit for each word predicted, once.
        updates += [(0, word, error, 0 if skipgram else 1) for word in given]
        updates.append((0, target, -n * decay * tables[0][target], n))
        first = code(target)[0][0]
        updates.append((1, first, -n * decay * tables[1][first], n if skipgram else 0))
        count += n
    hits = collections.Counter()
    for table, row, _, weight in updates:
        hits[table, row] += weight
    for table, row, change, _ in updates:
        pace = 1 if paces is None else paces[table][row]
        tables[table][row] += rate * pace * min(1, cap / hits[table, row]) * change
    return *tables, loss / max(count, 1), count


def polished(matrix, counts):
    """Vectors after centring, sharpening and lifting."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    mean = (matrix / lengths).mean(axis=0)
    enough = len(matrix) > max(matrix.shape[1], 32)
    if enough and (cosine := mean @ mean) > 0.15:
        matrix = matrix - lengths * mean * (1 - math.sqrt((1 / cosine - 1) / (1 / 0.15 - 1)))
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    evenness = math.prod((c / sum(counts)) ** -(c / sum(counts)) for c in counts) / len(counts)
    if enough and evenness > 0.4:
        _, sizes, axes = np.linalg.svd(matrix / lengths - (matrix / lengths).mean(axis=0), False)
        stretches = np.clip(sizes**2 / np.mean(sizes**2), 0.25, 8) ** min(evenness - 0.4, 0.5)
        matrix = matrix @ axes.T * stretches @ axes
        matrix *= lengths / np.linalg.norm(matrix, axis=1, keepdims=True)
    if matrix.shape[1] < 48:
        return matrix
    lifts = [min(0.12 * math.log(count / 40), 0.25) for count in counts]
    return np.c_[matrix[:, :-1], lifts * np.linalg.norm(matrix[:, :-1], axis=1)]


def huffman_cost(counts):
    """The least total length of a prefix code for words with these counts."""
    heap, cost = sorted(counts), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        cost += merged
    return cost


def zipf_sentences(count=200, words=50, seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.zipf(1.3, rng.integers(1, 30)) % words).tolist() for _ in range(count)]


def two_topics(tokens=1800, words=10, seed=0):
    """Sentences of six words, each on topic "a" or topic "b"."""
    rng = np.random.default_rng(seed)
    return [[f"{'ab'[i % 2]}{w}" for w in rng.integers(words, size=6)] for i in range(tokens // 6)]


def topic_gap(vectors):
    """The least cosine within a topic, less the greatest between topics."""
    rows = cbowkit.to_numpy(vectors.matrix)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    topics = np.array([key[0] for key in vectors.keys])
    cosines, same = rows @ rows.T, topics[:, None] == topics
    return cosines[same].min() - cosines[~same].max()
