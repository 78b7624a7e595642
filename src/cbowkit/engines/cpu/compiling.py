"""Compiling the kernel with Numba, and keeping the machine code on disk."""

import contextlib
import functools
import hashlib
import pickle
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core import cgutils, event
from numba.extending import intrinsic

from cbowkit.engines.cpu.machine.spans import View, operation

# All that compiled code may import from. A test holds the kernel to this list.
SOURCES = ("engines/cpu", "sampling", "draws")
_PACKAGE = Path(__file__).parents[2]
# Read on import: after an upgrade, a running program still compiles the source that it loaded.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(f.read_bytes() for name in SOURCES for f in sorted((_PACKAGE / name).rglob("*.py")))
).digest()
_STAGE = (numba.intp,) * 4  # the arguments after the workspace
_dispatchers: list[Any] = []  # each owns its machine code

# Nothing allocates or uses NumPy's arrays, so reference counting and array rewrites are off.
_njit = functools.partial(
    numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_rewrites=True
)
inner = functools.partial(_njit, no_cpython_wrapper=True)


def compiled(function: Callable[..., Any], record: Any) -> Callable[..., Any]:
    """`function` as machine code that releases the GIL, for records of this one's type only."""
    code: Callable[..., Any] = _compiled(function, (numba.typeof(record),), False).entry_point
    return code


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce

    def on_start(self, event: Any) -> None:
        self._announce()

    def on_end(self, event: Any) -> None:
        pass


@contextlib.contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` whenever a function must be compiled, and is not just read from the cache."""
    with event.install_listener("numba:compile", _Listener(announce)):
        yield


def stage_address(function: Callable[..., Any], workspace: Any) -> int:
    """The address of a stage's machine code. Models that share a stage compile it once."""
    return _address(function, numba.typeof(workspace))


@functools.cache
def _address(function: types.FunctionType, workspace: Any) -> int:
    result = _compiled(function, (workspace, *_STAGE), True)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@intrinsic
def run_stages(_: Any, addresses: Any, w: Any, batch: Any, slot: Any, tile: Any, group: Any) -> Any:
    """Call each stage whose address is in a span."""
    kinds = [w, *_STAGE]

    def emit(builder: Any, addresses: View, *values: Any) -> None:
        convention = addresses.context.call_conv
        kind = convention.get_function_type(numba.void, kinds).as_pointer()
        with cgutils.for_range(builder, addresses.length) as loop:
            stage = builder.inttoptr(addresses.load(loop.index), kind)
            status, _ = convention.call_function(builder, stage, numba.void, kinds, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)

    return operation(numba.void, [addresses, *kinds], emit)


@functools.cache
def _compiled(function: types.FunctionType, signature: tuple[Any, ...], is_inner: bool) -> Any:
    # Numba names a cache after its function, and renews it only when that function's own file
    # changes. Processes that add different signatures at once can also swap them. So all that
    # decides the code goes into the name, and each cache holds one version of one function.
    compiler = numba.__version__, numba.config.BOUNDSCHECK, numba.config.CPU_NAME
    facts = signature, compiler, numba.config.CPU_FEATURES, llvmlite.binding.get_host_cpu_name()
    digest = hashlib.sha256(_SOURCE_DIGEST + repr(facts).encode()).hexdigest()[:20]
    named = types.FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{digest}"
    jit = inner if is_inner else functools.partial(_njit, nogil=True)
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set; unset it, or train with engine='portable'")
    try:
        dispatcher = jit(cache=True)(named)
        try:
            dispatcher.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # a crash has left the cache damaged
            dispatcher.recompile()  # which empties it
            dispatcher.compile(signature)
    except (RuntimeError, OSError):  # there is no folder for a cache, or its disk is full
        dispatcher = jit(signature)(named)
    _dispatchers.append(dispatcher)
    return dispatcher.overloads[signature]
