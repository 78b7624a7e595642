"""A CUDA device made of host memory, so that the real CuPy runs with no GPU.

CuPy's type rules, kernel generators, `fuse`, `cupyx.jit`, pools and graphs all run unchanged.

- `device/` answers CUDA's driver and runtime calls, which `driver` sends to it.
- `kernels` has `gxx` compile the CUDA C that CuPy generates, with the headers in `include/`.
- `libraries` does the work of cuBLAS and Thrust in NumPy.

This rests on private hooks of CuPy and cuda-bindings, so their versions are pinned.
docs/backends.md says what a pass proves.
"""

import functools
import os
import platform
import shutil
import sys


@functools.cache
def install():
    """Put CuPy on the host-memory device, for the rest of this process."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("g++"):
        raise RuntimeError("the hostcuda backend needs g++ and x86-64 Linux")
    if "cupy" in sys.modules:
        raise RuntimeError("the hostcuda backend must be installed before CuPy is imported")
    os.environ["CUPY_ACCELERATORS"] = ""  # CUB is compiled into CuPy, for GPUs only

    from hostcuda import driver

    driver.redirect()

    from hostcuda import kernels, libraries

    kernels.compile_for_host()
    libraries.replace()
