"""Plain loops that the library is checked against, and the corpora that they are run on."""

import collections
import math

import numpy as np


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


def cbow_step(inputs, outputs, batch, rate, decay, cap=1, norm_cap=1):
    """One step, an example at a time. Returns both tables and the mean loss."""
    tables, updates, losses = (inputs.astype(float), outputs.astype(float)), [], []
    for contexts, inside, target, negatives, real in zip(*batch, strict=True):
        if not real:
            continue
        hidden, error, loss = tables[0][contexts[inside]].mean(axis=0), 0, 0
        for word, label in [(target, 1)] + [(n, 0) for n in negatives if n != target]:
            chance = 1 / (1 + math.exp(-hidden @ tables[1][word]))
            loss -= math.log(chance if label else 1 - chance)
            error = error + (label - chance) * tables[1][word]
            pull = (label - chance) * hidden * min(1, norm_cap / (hidden @ hidden))
            updates.append((1, word, pull - label * decay * tables[1][word]))
        updates += [(0, word, error) for word in contexts[inside]]
        updates.append((0, target, -decay * tables[0][target]))
        losses.append(loss)
    hits = collections.Counter((table, word) for table, word, _ in updates)
    for table, word, change in updates:
        tables[table][word] += rate * min(1, cap / hits[table, word]) * change
    return *tables, np.mean(losses)


def zipf_sentences(count=200, words=50, seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.zipf(1.3, rng.integers(1, 30)) % words).tolist() for _ in range(count)]


def two_topics(tokens=1800, words=10, seed=0):
    """Sentences of six words, each on topic "a" or topic "b"."""
    rng = np.random.default_rng(seed)
    return [[f"{'ab'[i % 2]}{w}" for w in rng.integers(words, size=6)] for i in range(tokens // 6)]
