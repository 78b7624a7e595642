"""The step on CuPy, with kernels for its row primitives, replayed as a CUDA graph."""
