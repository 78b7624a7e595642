"""Recording CuPy code as a CUDA graph, which replays all its kernels in one launch."""

from collections.abc import Callable

import cupy

from cbowkit.backend import Array


class Replay:
    """Calls `function()` once for real and then records it; later calls replay the record.

    `function` must read its input from arrays that stay in place, and never sync.
    """

    def __init__(self, function: Callable[[], Array]) -> None:
        self._function = function
        # The record holds raw addresses, so its temporaries get a pool that no one else uses.
        self._pool = cupy.cuda.MemoryPool()
        self._graph: cupy.cuda.Graph | None = None
        self._result: Array = None

    def __call__(self) -> Array:
        if self._graph is not None:
            self._graph.launch()
            return self._result.copy()
        result = self._function()  # compiles the kernels, which cannot happen while recording
        stream = cupy.cuda.Stream(non_blocking=True)
        with cupy.cuda.using_allocator(self._pool.malloc), stream:
            stream.begin_capture()
            try:
                self._result = self._function()
            finally:
                graph = stream.end_capture()
        self._graph = graph
        del self._function  # which may refer to the owner of this record, and keep its memory
        return result
