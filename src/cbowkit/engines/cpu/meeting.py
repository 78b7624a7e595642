"""How threads wait for one another. Each has a row of `signals`, with each count on its own line."""

import sys
from typing import Any

import numpy as np
from numba import types, uint32
from numba.extending import intrinsic

from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.spans import View, each, operation

STEP, ROUND, ABANDONED, SIGNALS = 0, 16, 32, 48
_SPINS = 160_000  # reads of another thread's count before a nap; about as long as a batch
_SLEEP, _BRIEFLY = ("Sleep", 1) if sys.platform == "win32" else ("usleep", 50)
_sleep = types.ExternalFunction(_SLEEP, types.void(types.uint32))


@intrinsic
def _publish(_: Any, span: Any, index: Any, count: Any) -> Any:
    """Store a count. A thread that reads it also sees all that this one wrote before."""

    def emit(builder: Any, view: View, index: Any, value: Any) -> None:
        builder.store_atomic(value, view.pointer(index), "release", 8)

    return operation(types.void, [span, types.intp, types.int64], emit)


@intrinsic
def _read(_: Any, span: Any, index: Any) -> Any:
    def emit(builder: Any, view: View, index: Any) -> Any:
        return builder.load_atomic(view.pointer(index), "acquire", 8)

    return operation(types.int64, [span, types.intp], emit)


@inner
def meet(signals: np.ndarray, kind: int, thread: int, threads: int) -> bool:
    """Wait until the first `threads` have come this far. False if the call was given up.

    On an idle machine the wait is short, and spinning is fastest. A long wait means that another
    thread has no core, so this one offers its own. Yielding would not do: it hands a busy process
    a whole time slice, at every meeting.
    """
    count = signals[thread, kind] + 1
    _publish(signals[thread], kind, count)
    for other in each(threads):
        spins = 0
        while _read(signals[other], kind) < count:
            spins += 1
            if spins > _SPINS:
                if _read(signals[0], ABANDONED):
                    return False
                _sleep(uint32(_BRIEFLY))
    return True
