"""The CUDA kernels' Python source, run a thread at a time on NumPy arrays.

This holds the step and the kernels to each other where there is no GPU. It does not run the
float4 snippet, CuPy's compiler or the graph.
"""

import functools
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import oracles
import pytest
from backends import assert_close

import cbowkit
from cbowkit.engines import portable


class NotYet(Exception):
    """A thread asked for the value of one that has not come so far."""


class Jit:
    def rawkernel(self):
        return lambda function: functools.partial(self.launch, function)

    def launch(self, function, grid, block, arguments):
        for first in range(0, grid[0] * block[0], 32):
            waiting, self.offered = list(range(first, first + 32)), {}
            while waiting:  # a thread that must wait starts again, having written nothing
                self.thread, self.shuffles = waiting.pop(0), 0
                self.threadIdx = SimpleNamespace(x=self.thread % block[0])
                try:
                    function(*arguments)
                except NotYet:
                    waiting.append(self.thread)

    def grid(self, axes):
        return self.thread

    def range(self, count, unroll):
        return range(count)

    def atomic_add(self, array, index, value):
        array[index] += value

    def shfl_xor_sync(self, mask, value, lanes):
        self.shuffles += 1
        self.offered[self.thread, self.shuffles] = value
        if (self.thread ^ lanes, self.shuffles) not in self.offered:
            raise NotYet
        return self.offered[self.thread ^ lanes, self.shuffles]


@pytest.mark.parametrize("size", [5, 37])
def test_the_step_with_kernels_is_the_step(monkeypatch, size):
    options = {"vector_size": size, "batch_size": 16, "epochs": 2, "window": 2, "min_count": 1}
    train = functools.partial(
        cbowkit.train, oracles.zipf_sentences(3), backend="numpy", engine="portable", **options
    )
    expected, real = train(), portable.train_batches
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cupy", np)
        patch.setitem(sys.modules, "cupyx", SimpleNamespace(jit=Jit()))
        kernels = SimpleNamespace(
            **runpy.run_path(cbowkit.__path__[0] + "/backend/cupy_kernels.py")
        )
    kernels.scatter_add.__globals__["_HOT"] = 4  # so that some rows are not hot
    monkeypatch.setattr(portable, "batches_per_call", lambda *_: 2)
    monkeypatch.setattr(portable, "train_batches", lambda *given: real(*given[:5], False, kernels))
    found = train()
    assert_close(found.weights.input, expected.weights.input)
    assert_close(found.weights.output, expected.weights.output)
    assert_close(found.losses, expected.losses)
