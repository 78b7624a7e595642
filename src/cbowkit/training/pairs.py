"""Whether a corpus has anything to learn from."""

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
