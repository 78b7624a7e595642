"""Using word vectors: queries, evaluation, files and plots."""
