"""The array engine: the step as it is written, on any backend."""

import numpy as np

from cbowkit.backend import Array, Backend, backend_of, is_on_cpu, jitted, put_beside
from cbowkit.checks import require_memory
from cbowkit.draws.negatives import AliasTable
from cbowkit.engines.engine import Engine, Job
from cbowkit.model import bags
from cbowkit.model.step import Rule, step
from cbowkit.model.weights import FirstWeights, Weights
from cbowkit.sampling.plan import Chunk, Shape
from cbowkit.sampling.stream import Batch, Sampler, Stream, batches_per_call, cut_batches


@jitted("shape", "skipgram", "ops", donate=("weights",))
def train_batches(
    weights: Weights,
    stream: Stream,
    noise: AliasTable,
    paths: Array,
    paces: Weights,
    controls: Array,
    shape: Shape,
    skipgram: bool,
    ops: Backend,
) -> tuple[Weights, Array]:
    """Cut batches and step on each. `controls` is the first batch, decay, hit cap and rates."""
    first, decay, hit_cap, rates = controls[0], controls[1], controls[2], controls[3:]

    def one_step(weights: Weights, rate: Array, *fields: Array) -> tuple[Weights, Array]:
        examples = bags.fill(Batch(*fields), weights.output, skipgram, paths).paced(*paces)
        return step(ops, weights, examples, Rule(rate, decay, hit_cap))

    batches = cut_batches(stream, noise, ops.xp.astype(first, ops.xp.int32), rates.shape[0], shape)
    return ops.scan(one_step, weights, rates, *batches)


class PlainEngine(Engine):
    _shards = 1
    _copies = 3  # of a batch's rows, in the step's temporaries

    def __init__(self, job: Job, first: FirstWeights, anchor: Array) -> None:
        self._job, self._anchor, self._ops = job, anchor, backend_of(anchor)
        plan, on_cpu, sections = job.plan, is_on_cpu(anchor), len(first.sections) + 1
        self.batches_per_call = batches_per_call(plan.shape, on_cpu)
        tables = first.need(sections / self._shards)  # with the vectors made from them
        cells = plan.shape.batch_size * job.width * self._copies * first.vector_size
        batch = job.batch_need(4 * cells // self._shards)
        if not on_cpu:
            require_memory(anchor, tables, batch)
        require_memory(np.empty(0), *job.host_needs(first, sections), *[batch] * on_cpu)
        room = 0 if on_cpu else self._ops.capacity(anchor) - tables.size - batch.size
        self._sampler = Sampler(plan, self._put, keep_chunks=plan.ids.nbytes < room // 2)
        self._paths = None if job.paths is None else self._put(job.paths)
        self._paces = Weights(self._put(job.paces[0]), self._put(job.paces[1:].reshape(-1)))
        self._weights = self._first_weights(first)

    def _put(self, values: np.ndarray) -> Array:
        return put_beside(self._anchor, values)

    def _first_weights(self, first: FirstWeights) -> Weights:
        return first.on(self._anchor)

    def _controls(self, first: int, rates: np.ndarray) -> Array:
        controls = np.zeros(3 + self.batches_per_call, np.float32)  # exact: first < 2**24
        controls[: 3 + len(rates)] = first, self._job.decay, self._job.hit_cap, *rates
        return self._put(controls)

    def _steps(self, stream: Stream, controls: Array) -> Array:
        arrays = stream, self._sampler.noise, self._paths, self._paces, controls
        self._weights, totals = train_batches(
            self._weights, *arrays, self._job.plan.shape, self._job.skipgram, self._ops
        )
        return totals

    def load(self, chunk: Chunk) -> int:
        self._stream, count = self._sampler.stream(chunk)
        return count

    def train(self, first: int, rates: np.ndarray) -> Array:
        # A diverging run overflows, and the loop reports that from the totals.
        with np.errstate(over="ignore", invalid="ignore"):
            return self._steps(self._stream, self._controls(first, rates))

    def weights(self) -> Weights:
        return self._weights
