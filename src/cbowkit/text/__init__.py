"""From text, token lists or id sequences to a `Corpus` and its `Vocabulary`, on the host."""
