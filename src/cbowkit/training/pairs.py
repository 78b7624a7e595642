"""The pairs of words that a corpus gives to learn from."""

import numpy as np

from cbowkit.files.stored import StoredArray
from cbowkit.host.spans import spans


def has_pairs(ids: StoredArray, is_kept: np.ndarray) -> bool:
    """Whether two words share a sentence, of those that `is_kept` marks among a corpus's keys."""
    counted, last = np.r_[True, is_kept], np.zeros(0, bool)
    for span in spans(len(ids), 2**16):
        tokens = ids[span]
        is_word = np.r_[last, tokens[counted[tokens]] > 0]  # and not the end of a sentence
        if (is_word[1:] & is_word[:-1]).any():
            return True
        last = is_word[-1:]
    return False


def repeated_share(ids: StoredArray) -> float:
    """How often a word is the same as the one before it, in 64 stretches across a corpus."""
    stretches = spans(len(ids), 2**12)
    chosen = (ids[span] for span in stretches[:: len(stretches) // 64 + 1])
    same = np.concatenate([(tokens[1:] == tokens[:-1])[tokens[1:] > 0] for tokens in chosen])
    return int(same.sum()) / max(len(same), 1)
