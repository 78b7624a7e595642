"""The fused Numba twin of the training step, and its threads."""
