"""The compiled twin of `model.chances` and of ranking its words, for large batches on a CPU."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy import float32, int32

from cbowkit.engines.cpu.compiling import compiled, inner
from cbowkit.engines.cpu.machine import power_of_two

_REORDERED = {"contract", "reassoc", "nsz"}  # which lets a sum be vectorised
# (H, D) hs; for each query, the numbers of the hs that it takes the mean over; and its k.
Group: TypeAlias = tuple[np.ndarray, list[list[int]], list[int]]
Ranking: TypeAlias = tuple[np.ndarray, np.ndarray]  # probabilities, best first, and their rows
_RUN = 512  # odds that are summed in float32, or tested against the ranking at once
_LIKELY = 0.06  # k times the k-th best probability is most often more than this
_HUGE = 2**30  # beyond any score, and within an int32
_NOTHING = -(2**31)  # in place of a subtree that has no candidate


def sampled_rankings(
    outputs: np.ndarray,
    prior: np.ndarray,
    allowed: np.ndarray,
    groups: Iterable[Group],
) -> Iterator[Ranking]:
    """The k best mean probabilities among `allowed` rows, for each query of each group."""
    marks, run = np.zeros(len(prior), bool), np.empty(_RUN, float32)
    marks[allowed] = True
    for hs, members, ks in groups:
        odds, totals = hs @ outputs.T, np.empty(len(hs), float32)
        compiled(_exponentiate, odds, prior, totals)(odds, prior, totals)
        best = np.full((len(members), min(max(ks), len(allowed))), -1, float32)
        rows, bounds = np.empty(best.shape, int32), np.cumsum([0, *map(len, members)])
        flat = np.fromiter(itertools.chain.from_iterable(members), int32)
        arguments = odds, totals, flat, bounds, marks, run, best, rows
        compiled(_rank, *arguments)(*arguments)
        del odds, arguments  # so that the next can take their memory
        yield from zip(best, rows, strict=True)


def _exponentiate(scores: np.ndarray, prior: np.ndarray, totals: np.ndarray) -> None:
    """Turn each row of scores into odds, and give its total."""
    for i in range(len(scores)):
        maximum, total = _add_prior(scores[i], prior), 0.0
        for start in range(0, len(prior), _RUN):
            total += _exponentiate_run(scores[i, start : start + _RUN], maximum)
        totals[i] = total


@inner
def _add_prior(scores: np.ndarray, prior: np.ndarray) -> Any:
    """Returns the largest sum to within 1, since a maximum is vectorised only for integers."""
    maximum = int32(-_HUGE)
    for j in range(len(scores)):
        scores[j] += prior[j]
        maximum = int32(max(maximum, int32(max(scores[j], float32(-_HUGE)))))
    return float32(maximum)


@inner(fastmath=_REORDERED)
def _exponentiate_run(scores: np.ndarray, maximum: Any) -> Any:
    total = float32(0)
    for j in range(len(scores)):
        scores[j] = odds = _exp(scores[j], maximum)
        total += odds
    return total


@inner(fastmath={"contract"})
def _exp(score: Any, maximum: Any) -> Any:
    """exp(score - maximum) by a polynomial, which unlike the library's is vectorised."""
    x = max((score - maximum) * float32(1.442695041), float32(-127))  # where the result is 0
    whole, power = np.rint(x), float32(1.535336e-4)
    for c in (1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0):
        power = power * (x - whole) + float32(c)
    return power * power_of_two(int32(whole))


def _rank(
    odds: np.ndarray,
    totals: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    marks: np.ndarray,
    run: np.ndarray,
    best: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Query q is the mean over the rows of `odds` at `members[bounds[q] : bounds[q + 1]]`."""
    for q in range(len(best)):
        own = members[bounds[q] : bounds[q + 1]]
        for start in range(0, len(marks), _RUN):
            chances, passed = run[: len(marks) - start], int32(0)
            chances[:] = 0
            for i in own:
                each, share = odds[i, start:], float32(1 / (totals[i] * len(own)))
                for j in range(len(chances)):
                    chances[j] += share * each[j]
            least = best[q, -1]
            for j in range(len(chances)):
                passed = int32(passed + (chances[j] > least))
            for j in range(len(chances) if passed else 0):
                if chances[j] > best[q, -1] and marks[start + j]:
                    _insert(best[q], rows[q], chances[j], start + j)


def tree_rankings(
    nodes: np.ndarray,
    paths: np.ndarray,
    allowed: np.ndarray,
    groups: Iterable[Group],
) -> Iterator[Ranking]:
    """The same for hierarchical softmax, whose `nodes` are the rows of the tree.

    No word is likelier than a node above it, so most of the tree is never scored.
    """
    # What each link leads down to: a node, or ~row for a word. The padding writes to the last.
    children, words = np.full(2 * len(paths), _NOTHING, int32), paths[allowed]
    children[words[:, 0]], children[words[:, 1:]] = ~allowed, words[:, :-1] // 2
    root, stack = paths[0][paths[0] >= 0][-1] // 2, np.empty(paths.shape[1] + 1, int32)
    search = None
    queries = (
        (hs.take(own, axis=0), k)
        for hs, members, ks in groups
        for own, k in zip(members, ks, strict=True)
    )
    for hs, k in queries:
        best, rows = (np.empty(min(k, len(allowed)), kind) for kind in (float32, int32))
        reached = np.empty((len(stack), len(hs)), float32)
        arguments = nodes, children, hs, stack, reached, best, rows
        search = search or compiled(_search, *arguments)
        # A floor under the chances prunes from the first node on. It is lowered if too few pass.
        for floor in (_LIKELY * len(hs) / k, _LIKELY / 8 * len(hs) / k, -1):
            stack[0], reached[0], best[:], rows[:] = root, 1, floor, -1
            search(*arguments)
            if rows[-1] >= 0:
                break
        yield best / len(hs), rows


def _search(
    nodes: np.ndarray,
    children: np.ndarray,
    hs: np.ndarray,
    stack: np.ndarray,
    reached: np.ndarray,
    best: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Depth first, by the likelier turn first. `reached[i]` has each h's chance of `stack[i]`."""
    top = 0
    while top >= 0:
        item, chance = stack[top], reached[top].sum()
        if item == _NOTHING or chance <= best[-1]:
            top -= 1
        elif item < 0:
            _insert(best, rows, chance, ~item)
            top -= 1
        else:
            likelier = int(_split(nodes[item], hs, reached[top], reached[top + 1]))
            stack[top] = children[2 * item + 1 - likelier]
            stack[top + 1] = children[2 * item + likelier]
            top += 1


@inner(fastmath=_REORDERED)
def _split(node: np.ndarray, hs: np.ndarray, lesser: np.ndarray, greater: np.ndarray) -> Any:
    """Share the chances in `lesser` between a node's two turns, and return the likelier turn."""
    lead = float32(0)
    for i in range(len(hs)):
        score = float32(0)
        for j in range(len(node)):
            score += node[j] * hs[i, j]
        ratio = np.exp(min(score, float32(80)))
        lesser[i] /= float32(1) + ratio
        greater[i] = lesser[i] * ratio
        lead += greater[i] - lesser[i]
    if lead < 0:
        for i in range(len(hs)):
            lesser[i], greater[i] = greater[i], lesser[i]
    return lead >= 0


@inner
def _insert(best: np.ndarray, rows: np.ndarray, chance: Any, row: Any) -> None:
    at = len(best) - 1
    while at and best[at - 1] < chance:
        best[at], rows[at] = best[at - 1], rows[at - 1]
        at -= 1
    best[at], rows[at] = chance, row
