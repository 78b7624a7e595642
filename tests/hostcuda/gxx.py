"""Compiling with g++, into a cache that several processes can share.

Each file there is named by a hash of all that it was made from, so none is ever stale.
"""

import fcntl
import functools
import hashlib
import importlib.metadata
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("HOSTCUDA_CACHE") or HERE.parents[1] / ".hostcuda_cache").resolve()
_CUPY = importlib.metadata.distribution("cupy-cuda13x")
_COMMON = ("-std=c++17", "-fPIC", "-fno-plt", "-pipe", "-fvisibility=hidden")
# Control-flow protection would forbid switching between the threads' stacks.
_DEVICE = (*_COMMON, "-O2", "-Wall", "-fcf-protection=none", "-shared")
_KERNEL = (
    *_COMMON,
    "-O1",  # -O0 would save only an eighth of the time to compile
    # What NVRTC allows, and CuPy's kernels count on.
    *("-w", "-fpermissive", "-fwrapv", "-fno-strict-aliasing"),
    # Each of these saves time in compiling.
    *("-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables"),
    f"-I{HERE / 'include'}",
    f"-I{_CUPY.locate_file('cupy/_core/include')}",
)
# Reading the standard libraries is most of a link, and the process has loaded them already.
_LINK_KERNEL = ("-shared", "-nostdlib")


class CompileError(Exception):
    """g++ refused a source."""


def _contents(folder):
    files = sorted(path for path in (HERE / folder).rglob("*") if path.is_file())
    return [(str(path.relative_to(HERE)), path.read_text("utf-8")) for path in files]


@functools.cache
def _toolchain():
    version = subprocess.run(["g++", "--version"], capture_output=True, check=True).stdout
    return version, _CUPY.version, _contents("include")


def _build(name, suffix, arguments, source="", reads=()):
    """The file that g++ makes of `arguments`, `source` on its input, and the files in `reads`."""
    key = hashlib.sha256(repr((_toolchain(), arguments, source, reads)).encode()).hexdigest()
    target = CACHE / f"{name}-{key[:24]}{suffix}"
    if target.exists():
        return target
    CACHE.mkdir(parents=True, exist_ok=True)
    # The lock saves compiling twice. The rename keeps a half-written file from being found.
    with open(f"{target}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            partial = Path(f"{target}.partial")
            command = ["g++", *arguments, "-o", partial]
            result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
            if result.returncode:
                raise CompileError(f"g++ cannot compile {name}:\n{result.stderr}")
            partial.replace(target)
    return target


def build_device():
    """The shared library made of `device/`."""
    # As one unit, so that the standard headers are parsed once.
    source = "".join(f'#include "{path.name}"\n' for path in sorted(HERE.glob("device/*.cpp")))
    arguments = (*_DEVICE, f"-I{HERE / 'device'}", "-x", "c++", "-")
    return _build("device", ".so", arguments, source, _contents("device"))


def build_kernels(names, source, defines):
    """A shared library in which the device can find the `__global__` functions `names`."""
    flags = (*_KERNEL, *defines)
    # A precompiled header holds only for the macros that it was made with.
    header = _build("prelude", ".gch", (*flags, "-x", "c++-header", f"{HERE}/include/prelude.h"))
    exports = "".join(f"\nEXPORT_KERNEL({name})" for name in names)
    arguments = (*flags, *_LINK_KERNEL, "-include", str(header.with_suffix("")), "-x", "c++", "-")
    return _build(names[0][:60], ".so", arguments, source + exports)
