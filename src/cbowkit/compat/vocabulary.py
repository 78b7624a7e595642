"""Which words get a vector, and in what order, by gensim's rules."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from cbowkit.text.spelling import Key

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)
TrimRule: TypeAlias = Callable[[Key, int, int], int]


def least_count(counts: Mapping[Key, int], min_count: int, most_words: int | None) -> int:
    """`min_count`, raised until at most `most_words` reach it. Words of one count go together."""
    if most_words is None or len(counts) <= most_words:
        return min_count
    return max(min_count, sorted(counts.values(), reverse=True)[most_words] + 1)


def kept_words(counts: Mapping[Key, int], min_count: int, rule: TrimRule | None) -> list[Key]:
    def is_kept(word: Key) -> bool:
        verdict = RULE_DEFAULT if rule is None else rule(word, counts[word], min_count)
        return verdict == RULE_KEEP or (verdict != RULE_DISCARD and counts[word] >= min_count)

    return list(filter(is_kept, counts))
