"""Running array API code under the modes in which JAX is stricter than the standard.

Those are strict promotion of types and ranks, the explicit axes that `jax.make_mesh` gives, and
`shard_map`. The caller's settings and the types of its arrays are left as they are.
"""

import functools
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from cbowkit.backend.protocol import Array, Function


def in_any_mode(function: Function) -> Function:
    """`function` with the standard's promotion, and with its temporaries split as XLA sees fit."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        arrays = {i: x for i, x in enumerate(leaves) if isinstance(x, jax.Array)}

        def call(arrays: dict[int, Array]) -> Any:
            filled = [arrays.get(i, x) for i, x in enumerate(leaves)]
            args, kwargs = jax.tree.unflatten(structure, filled)
            with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
                return function(*args, **kwargs)

        types = [jax.typeof(x) for x in arrays.values()]
        split = [kind for kind in types if any(kind.sharding.spec)]
        if not split:
            return call(arrays)
        bare = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arrays)
        mesh = split[0].sharding.mesh
        shardings = jax.tree.map(
            lambda result: NamedSharding(mesh, _spec_for(result.shape, types)),
            jax.eval_shape(call, bare),
        )
        with jax.sharding.use_abstract_mesh(mesh):
            axes = mesh.explicit_axes
            return jax.sharding.auto_axes(call, axes=axes, out_sharding=shardings)(arrays)

    return wrapper


def varying_like(tree: Any, others: Any) -> Any:
    """`tree`, marked as differing between the devices of a `shard_map` wherever `others` do."""

    def axes_of(x: Array) -> frozenset[Any]:
        return frozenset(jax.typeof(x).manual_axis_type.varying)

    axes = frozenset().union(*map(axes_of, jax.tree.leaves(others)))
    return jax.tree.map(lambda x: jax.lax.pcast(x, tuple(axes - axes_of(x)), to="varying"), tree)


def _spec_for(shape: tuple[int, ...], arguments: list[Any]) -> PartitionSpec:
    """How to split a result: as an argument of its shape, or else as one of its length."""
    for kind in arguments:
        if kind.shape == shape:
            return PartitionSpec(*kind.sharding.spec)
    for kind in arguments:
        if shape and kind.shape[:1] == shape[:1] and kind.sharding.spec[0]:
            return PartitionSpec(kind.sharding.spec[0])
    return PartitionSpec()
