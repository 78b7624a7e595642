"""Fast, reproducible word2vec on NumPy, CuPy, JAX and PyTorch."""

import lazy_loader

__version__ = "0.4.0"

# __init__.pyi lists the names. Each is imported on first use, so a program pays only for its own.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
