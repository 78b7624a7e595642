"""Subsampling, windows and negatives: from a corpus to batches, the same on every backend."""
