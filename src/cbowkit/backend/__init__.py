"""Everything that differs between NumPy, CuPy and JAX."""
