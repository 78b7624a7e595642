"""The CPU engine: runs the kernel on its threads."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cbowkit.backend import Array
from cbowkit.checks import require_memory
from cbowkit.engines.cpu import buffers, kernel
from cbowkit.engines.cpu.compiling import announcing, compiled, stage_address
from cbowkit.engines.cpu.loading import Loader
from cbowkit.engines.cpu.machine.counters import COUNTER
from cbowkit.engines.cpu.machine.records import Record
from cbowkit.engines.cpu.machine.vectors import LANES
from cbowkit.engines.cpu.sizes import SCORE_UNIT, choose_sizes
from cbowkit.engines.cpu.stages import Stages, stages_for
from cbowkit.engines.cpu.tables import Tables
from cbowkit.engines.cpu.threads import ThreadCount
from cbowkit.engines.engine import Engine, Job
from cbowkit.model import step
from cbowkit.model.bags import SKIPGRAM_DRAWS
from cbowkit.model.weights import FirstWeights, Weights
from cbowkit.sampling.plan import Chunk

_FLOATS_PER_CALL = 2**28  # about a tenth of a second, after which Python sees signals
_FEWEST = 2**14  # targets in a call that is worth waking other threads for
_THREAD = 2**27  # bytes of addresses that a thread reserves, for its stack and its heap


class CpuEngine(Engine):
    def __init__(
        self, job: Job, first: FirstWeights, workers: int, on_compile: Callable[[], None]
    ) -> None:
        self._on_compile = on_compile
        self._job, plan, sections = job, job.plan, len(first.sections)
        table = sections, first.vocab_size, first.vector_size
        unit = SKIPGRAM_DRAWS if job.skipgram else 1
        self._sizes = n = choose_sizes(plan.shape, table, job.skipgram, job.depth, unit, workers)
        entries, width = n.tiles * (n.entries + n.extras // 4), n.width * LANES
        floats = _FLOATS_PER_CALL * (n.groups // 4 + 1)
        self.batches_per_call = floats // (entries * (first.vector_size + 32)) + 1

        # The peak is the split tables, or the joined ones and the vectors made from them.
        split = sections * n.groups * width / first.vector_size
        peak = max(split, sections + 1)
        require_memory(
            np.empty(0),
            *job.host_needs(first, peak),
            job.batch_need(buffers.size_in_bytes(n)),
            unused=first.need(split + sections - peak).size + n.threads * _THREAD,
        )
        drawn, shared, own = buffers.allocate(n)
        for drawing, _ in own:
            drawing.row_paces[1::2] = job.paces.reshape(-1)
        self._addresses = Stages(*(np.zeros(len(some), np.int64) for some in stages_for(n)))
        *common, stages = map(Record, (n, drawn, shared, self._addresses))
        self._records = [(*common, *map(Record, parts), stages) for parts in own]  # for each thread
        self._pool, self._threads = ThreadPoolExecutor(n.threads), ThreadCount(n.groups, n.threads)
        self._tables = Tables(first, n.groups, width, self._pool)
        self._loader = Loader(plan, self._pool)

    def load(self, chunk: Chunk) -> int:
        with announcing(self._on_compile):
            self._stream, count = self._loader.load(chunk)
        return count

    def expect(self, chunk: Chunk) -> None:
        if self._threads.next > self._sizes.groups:
            self._loader.load_ahead(chunk)

    def _call(self, first: int, rates: np.ndarray, threads: int) -> buffers.Call:
        n, job = self._sizes, self._job
        return buffers.Call(
            stream=self._stream,
            noise=job.plan.noise,
            shift=job.plan.noise.shift,
            paths=np.empty((n.vocab_size, 0), np.int32) if job.paths is None else job.paths,
            first=first,
            rates=rates,
            decay=float(job.decay),
            hit_cap=job.hit_cap,
            norm_cap=step.NORM_CAP,
            table=self._tables.split(),
            widths=np.minimum(n.vectors - n.width * np.arange(n.groups), n.width),
            totals=np.zeros((threads, len(rates), 2), np.int64),
            met=np.zeros((min(threads, n.groups), COUNTER), np.int64),
            ready=np.zeros((n.slots, COUNTER), np.int64),
            claimed=np.zeros(COUNTER, np.int64),
            abandoned=np.zeros(COUNTER, np.int64),
        )

    def _compiled_work(self, workspace: Record) -> Callable[[Record], None]:
        with announcing(self._on_compile):
            for addresses, some in zip(self._addresses, stages_for(self._sizes), strict=True):
                addresses[:] = [stage_address(stage, workspace) for stage in some]
            return compiled(kernel.work, workspace)

    def train(self, first: int, rates: np.ndarray) -> Array:
        n = self._sizes
        threads = self._threads.next if len(rates) * n.tiles * n.tile >= _FEWEST else 1
        call = self._call(first, rates, threads)
        packed = Record(call)
        workspaces = [
            Record(buffers.Workspace._make((*records, thread, packed)))
            for thread, records in enumerate(self._records[:threads])
        ]
        work = self._compiled_work(workspaces[0])

        def share(thread: int) -> float:
            """Do one thread's work, and return the seconds for which it had a core."""
            before = time.thread_time()
            try:
                work(workspaces[thread])
            except BaseException:
                call.abandoned[0] = 1
                raise
            return time.thread_time() - before

        began = time.perf_counter()
        try:
            others = [self._pool.submit(share, thread) for thread in range(1, threads)]
            busy = [share(0), *(other.result() for other in others)]
        finally:  # after Ctrl-C, let go of threads that wait for one that never started
            call.abandoned[0] = 1
        # A short call tells little.
        if threads == self._threads.next and 2 * len(rates) >= self.batches_per_call:
            self._threads.record(len(rates), time.perf_counter() - began, min(busy[: n.groups]))
        return call.totals.sum(0) / (SCORE_UNIT * n.unit, 1)

    def weights(self) -> Weights:
        return self._tables.joined()
