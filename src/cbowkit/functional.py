"""The trainer as pure functions over `Weights` and `Batch`, for use in a program of your own."""

from cbowkit.model.functional import gradient, init, loss, stack, step, steps
from cbowkit.model.huffman import huffman_paths
from cbowkit.model.weights import Weights, word_vectors
from cbowkit.sampling.stream import Batch

__all__ = [
    "Batch",
    "Weights",
    "gradient",
    "huffman_paths",
    "init",
    "loss",
    "stack",
    "step",
    "steps",
    "word_vectors",
]
