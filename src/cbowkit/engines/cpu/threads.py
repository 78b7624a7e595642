"""Choosing how many threads work on each call. The bits do not depend on it."""

import math
from typing import NamedTuple

_OPTIMISM = 0.6  # of a thread's busy time, the least that is work and not spinning or traffic
_PATIENCE = 30  # seconds before a trial is repeated, for each second that it lost
_CHANGE = 1.5  # a factor in the pace that shows another load, under which old trials are void
_MARGIN = 1.1  # by which more threads must be faster, since they take cores from others
_WITH_SPARES = 0.8  # the load of a thread with one group, if spare threads do its drawing
_MEMORY = 0.7  # the weight of earlier calls in the pace


class _Loss(NamedTuple):
    until: float  # on the clock of the calls
    pace: float  # of the count that won


class ThreadCount:
    """Follows whichever count is fastest, by timing the calls themselves.

    All threads wait for the slowest, so fewer can be faster: beside other programs, under a quota,
    or with slow cores among fast ones. Fewer are tried only if threads stand idle long enough for
    that to pay, and trials that lose are spaced out so that they cost a few percent of the time.
    """

    def __init__(self, groups: int, most: int) -> None:
        # Of the counts that give the busiest thread equally many groups, only the least is of use.
        counts = {math.ceil(groups / math.ceil(groups / n)) for n in range(1, most + 1)}
        loads = {n: float(math.ceil(groups / n)) for n in sorted(counts, reverse=True)}
        self._loads = {most: _WITH_SPARES} | loads if most > groups else loads
        self._losses: dict[int, _Loss] = {}
        self._best = self.next = max(self._loads)
        self._clock = self._pace = 0.0  # the pace is seconds a batch, at the best count

    def record(self, batches: int, seconds: float, busy: float) -> None:
        """Take in a call on `next` threads, the idlest of which ran for `busy` of its `seconds`."""
        self._clock += seconds
        pace = seconds / batches
        if self.next == self._best:
            self._pace = _MEMORY * (self._pace or pace) + (1 - _MEMORY) * pace
            trials = (n for n in self._loads if self._is_worth_trying(n, busy / seconds))
            self.next = next(trials, self._best)
            return
        loser, lost = self.next, batches * abs(pace - self._pace)
        if pace < self._pace * (_MARGIN if self.next < self._best else 1 / _MARGIN):
            loser, self._best, self._pace = self._best, self.next, pace
        self._losses[loser] = _Loss(self._clock + _PATIENCE * max(lost, seconds / 4), self._pace)
        self.next = self._best

    def _is_worth_trying(self, count: int, busy_share: float) -> bool:
        loss = self._losses.get(count)
        if loss and self._clock < loss.until and 1 / _CHANGE < self._pace / loss.pace < _CHANGE:
            return False
        least_time = _OPTIMISM * busy_share * self._loads[count] / self._loads[self._best]
        return count != self._best and least_time < 1
