"""The step as it is written, on any backend."""

from types import ModuleType

import numpy as np

from cbowkit.backend import rows as portable_rows
from cbowkit.backend.arrays import Array, is_on_cpu, namespace_of, place_beside
from cbowkit.backend.memory import capacity, require_memory
from cbowkit.backend.transforms import jit_on_jax
from cbowkit.engines.engine import Engine, batch_need, host_needs
from cbowkit.sampling.groups import groups_of, groups_of_one
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.plan import Chunk, Plan, Shape
from cbowkit.sampling.stream import Sampler, Stream, batches_of, batches_per_call, cut_tiles
from cbowkit.start import Start
from cbowkit.step import Weights, run_steps


@jit_on_jax("shape", "grouped", "rows", donate=("weights",))
def train_batches(
    weights: Weights,
    stream: Stream,
    noise: AliasTable,
    controls: Array,
    shape: Shape,
    grouped: bool,
    rows: ModuleType = portable_rows,
) -> tuple[Weights, Array]:
    """Cut batches and train on them. `controls` is the first batch, the decay, then the rates."""
    xp = namespace_of(controls)
    first, decay, rates = xp.astype(controls[0], xp.int32), controls[1], controls[2:]
    tiles = cut_tiles(stream, noise, first, rates.shape[0], shape)
    groups = groups_of(tiles) if grouped else groups_of_one(batches_of(tiles))
    return run_steps(weights, groups, rates, decay, rows)


class PortableEngine(Engine):
    _shards = 1
    _copies = 3  # of a batch's rows, in the step's temporaries

    def __init__(self, plan: Plan, start: Start, decay: float, anchor: Array) -> None:
        self._shape, self._decay, self._anchor = plan.shape, decay, anchor
        on_cpu = is_on_cpu(anchor)
        self.batches_per_call = batches_per_call(plan.shape, on_cpu)
        # Groups move a third of the rows, and have twice the scores for devices to exchange.
        self._grouped = on_cpu and self._shards == 1
        # Both tables and the vectors made from them; and each row of a batch, a few times over.
        tables = start.need(3 / self._shards)
        cells = plan.shape.batch_size * plan.shape.width * self._copies * start.vector_size
        batch = batch_need(plan, 4 * cells // self._shards)
        if not on_cpu:
            require_memory(anchor, tables, batch)
        require_memory(np.empty(0), *host_needs(plan, start, 3), *[batch] * on_cpu)
        size = tables.size + batch.size
        resident = not on_cpu and plan.ids.nbytes < (capacity(anchor) - size) // 2
        self._sampler = Sampler(plan, self._place, keep_chunks=resident)
        self._weights = self._starting_weights(start)

    def _place(self, values: np.ndarray) -> Array:
        return place_beside(self._anchor, values)

    def _starting_weights(self, start: Start) -> Weights:
        return start.weights(self._anchor)

    def _controls(self, first: int, rates: np.ndarray) -> Array:
        controls = np.zeros(2 + self.batches_per_call, np.float32)  # exact: first < 2**24
        controls[: 2 + len(rates)] = first, self._decay, *rates
        return self._place(controls)

    def load(self, chunk: Chunk) -> int:
        self._stream, count = self._sampler.stream(chunk)
        return count

    def run(self, first: int, rates: np.ndarray) -> Array:
        # A diverging run overflows, and the loop reports that from the totals.
        with np.errstate(over="ignore", invalid="ignore"):
            self._weights, totals = train_batches(
                self._weights,
                self._stream,
                self._sampler.noise,
                self._controls(first, rates),
                self._shape,
                self._grouped,
            )
        return totals

    def weights(self) -> Weights:
        return self._weights
