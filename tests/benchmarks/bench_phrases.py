import multiprocessing
from collections import deque
from functools import partial

from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from measuring import comparison, comparison_header, header, once, peak, row, seconds

import cbowkit


def sentences_of(path):
    with open(path, encoding="utf-8") as lines:
        yield from map(str.split, lines)


def beside_gensim(path, workers, connectors):
    """gensim applies frozen phrases to lists in memory, and its results are not kept."""
    note = " with connectors" * bool(connectors)
    find = partial(cbowkit.find_phrases, path, connectors=connectors, workers=workers)
    corpus = cbowkit.Corpus(path, workers=workers)
    size, (rise, phrases) = f"{len(corpus):,} tokens", peak(find)
    mine = seconds(find)
    counting, counted = once(lambda: Phrases(sentences_of(path), connector_words=connectors))
    freezing, frozen = once(counted.freeze)
    comparison(f"find{note}", size, mine, rise, "Phrases, freeze", counting + freezing)
    comparison("the same", size, mine, rise, "Phrases alone", counting)

    merge = partial(phrases.merged, corpus, workers=workers)
    sentences = list(sentences_of(path))
    theirs = once(lambda: deque(map(frozen.__getitem__, sentences), 0))[0]
    comparison(f"merged{note}", size, seconds(merge), peak(merge)[0], "frozen", theirs)
    by_list = once(lambda: deque(map(phrases, sentences), 0))[0]
    comparison(f"each list{note}", size, by_list, 0, "frozen", theirs)
    same = phrases.scores == frozen.phrasegrams
    same &= all(phrases(sentence) == frozen[sentence] for sentence in sentences)
    return f"{len(phrases.scores):,} phrases{note}; scores and merges equal gensim's: {same}"


def at_scale(paths, workers):
    corpus = cbowkit.Corpus(paths, workers=workers)
    # The same phrases at both sizes, so that the results take the same memory.
    find = partial(cbowkit.find_phrases, corpus, 5 * len(paths), 10 / len(paths), workers=workers)
    finding, (to_find, phrases) = once(partial(peak, find))
    merging, (to_merge, _) = once(partial(peak, partial(phrases.merged, corpus, workers=workers)))
    sizes = f"{len(corpus):,}", f"{len(phrases.scores):,}"
    row(*sizes, f"{finding:.2f}", f"{to_find:.0f}", f"{merging:.2f}", f"{to_merge:.0f}")


def main(options):
    header("tokens", "phrases", "find in a Corpus s", "peak MB", "merged s", "peak MB")
    for copies in (1, 10):
        process = multiprocessing.Process(
            target=at_scale, args=([options.corpus] * copies, options.workers)
        )
        process.start()
        process.join()
    comparison_header()
    each = ((), ENGLISH_CONNECTOR_WORDS)
    print("", *[beside_gensim(options.corpus, options.workers, c) for c in each], sep="\n")
