"""Drawing negative words from an alias table, in integers only."""

from typing import NamedTuple

import numpy as np

from cbowkit.backend import Array, backend_of, namespace_of


class AliasTable(NamedTuple):
    """2**k columns. The top k bits of a draw pick a column, which gives its own number if the
    draw is below its limit, and its alias otherwise."""

    limits: Array  # uint32
    aliases: Array  # int32

    @property
    def shift(self) -> int:
        return 33 - int(self.limits.shape[0]).bit_length()


def alias_table(counts: np.ndarray, exponent: float) -> AliasTable:
    """Share the 2**32 possible draws among words in proportion to `counts ** exponent`.

    A word that does not occur is never drawn.
    """
    size = max(1 << (len(counts) - 1).bit_length(), 2)
    room = 2**32 // size
    if exponent == 0.75:  # square roots are rounded the same on every machine; a power is not
        shares = np.sqrt(counts * np.sqrt(counts))
    else:
        shares = np.maximum(counts, 1.0) ** exponent * (counts > 0)
    cumulative = np.cumsum(shares)
    mass = np.zeros(size, np.int64)
    mass[: len(counts)] = np.diff(np.rint(cumulative / cumulative[-1] * 2**32), prepend=0)

    # Heavy columns fill the light ones in turn. One that gives more than its surplus becomes
    # light itself, and the next heavy column fills it.
    light, heavy = np.flatnonzero(mass < room), np.flatnonzero(mass > room)
    needed = np.cumsum(np.insert(room - mass[light], 0, 0))
    surplus = np.cumsum(mass[heavy] - room)
    aliases = np.arange(size)
    aliases[light] = heavy[np.searchsorted(surplus, needed[:-1], side="right")]
    aliases[heavy[:-1]] = heavy[1:]
    mass[heavy] = room - (needed[np.searchsorted(needed, surplus)] - surplus)
    full = np.flatnonzero(mass == room)
    aliases[full], mass[full] = full, 0
    return AliasTable((np.arange(size) * room + mass).astype(np.uint32), aliases.astype(np.int32))


def draw(table: AliasTable, bits: Array) -> Array:
    """The word for each of `bits`, from `random_bits`."""
    xp, take_rows = namespace_of(bits), backend_of(bits).take_rows
    column = xp.astype(bits >> table.shift, xp.int32)
    return xp.where(
        bits < take_rows(table.limits, column), column, take_rows(table.aliases, column)
    )
