"""Taking the CUDA C that CuPy would give to NVRTC, and keeping a list of it."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from cupy.cuda import compiler, function

from hostcuda import driver, gxx


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    options: tuple[str, ...]  # for NVRTC
    library: Path

    @property
    def is_ours(self):
        """Whether cbowkit wrote or fused it. CuPy gives its own a prefix."""
        return not self.name.startswith("cupy_")


_loaded = {}


def _load(source, options=(), **_):
    names = re.findall(r"__global__\s+void\s+(\w+)", source)
    library = gxx.build_kernels(names, source, [o for o in options if o.startswith("-D")])
    _loaded[library] = Kernel(names[0], source, tuple(options), library)
    module = function.Module()
    module.load_file(str(library))
    return module


def compile_for_host():
    compiler._compile_module_with_cache = _load


@contextlib.contextmanager
def launched():
    """Gives a list that, after the block, holds the kernels that ran in it.

    It counts launches, since CuPy compiles nothing that an earlier test has used.
    """
    before, kernels = {path: driver.count_launches(path) for path in _loaded}, []
    yield kernels
    for path, kernel in _loaded.items():
        if driver.count_launches(path) > before.get(path, 0):
            kernels.append(kernel)
