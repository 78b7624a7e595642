"""Compiling the kernel with Numba, and keeping the machine code on disk."""

import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba

# All that compiled code may import from. A test holds the kernel to this list.
SOURCES = ("engines/cpu", "sampling", "draws")
_PACKAGE = Path(__file__).parents[2]
# Read on import: after an upgrade, a running program still compiles the source that it loaded.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(f.read_bytes() for name in SOURCES for f in sorted((_PACKAGE / name).glob("*.py")))
).digest()
_dispatchers: list[Any] = []  # each owns its machine code

# Nothing allocates, so reference counting is off.
_njit = functools.partial(numba.njit, _nrt=False, error_model="numpy")
inner = functools.partial(_njit, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def compiled(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """`function` as machine code that releases the GIL, for arguments of these types only."""
    code: Callable[..., Any] = _compiled(function, tuple(map(numba.typeof, arguments)))
    return code


@functools.cache
def _compiled(function: types.FunctionType, signature: tuple[Any, ...]) -> Any:
    # Numba names a cache after its function, and renews it only when that function's own file
    # changes. Processes that add different signatures at once can also swap them. So all that
    # decides the code goes into the name, and each cache holds one version of one function.
    compiler = numba.__version__, numba.config.BOUNDSCHECK, numba.config.CPU_NAME
    facts = signature, compiler, llvmlite.binding.get_host_cpu_name()
    digest = hashlib.sha256(_SOURCE_DIGEST + repr(facts).encode()).hexdigest()[:20]
    named = types.FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{digest}"
    try:
        dispatcher = _njit(signature, nogil=True, cache=True)(named)
    except (RuntimeError, OSError):  # there is no folder for a cache, or its disk is full
        dispatcher = _njit(signature, nogil=True)(named)
    _dispatchers.append(dispatcher)
    return dispatcher.get_overload(signature)  # which skips finding the types at each call
