"""What the kernel needs and Numba lacks, added through its extension API."""
