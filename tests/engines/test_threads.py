"""The choice of a thread count, on a simulated machine."""

import numpy as np
import pytest

from cbowkit.engines.cpu import threads

IDLE = {7: 0.075, 4: 0.145, 3: 0.22, 2: 0.29, 1: 0.5}
ONE_CORE_SHORT = IDLE | {7: 0.9}
ONE_SLOW_CORE = IDLE | {7: 0.2}
SWAMPED = {7: 4, 4: 4.2, 3: 3, 2: 2, 1: 1}


def simulated_seconds(groups, phases):
    """What calls take in all, where each phase gives the seconds of a call at each thread count."""
    chooser, total, noise = threads.ThreadCount(groups, groups), 0, np.random.default_rng(0)
    for seconds in phases:
        for _ in range(600):
            time = seconds[chooser.next] * noise.uniform(0.9, 1.1)
            chooser.record(100, time, busy=min(IDLE[chooser.next], time))
            total += time
    return total


@pytest.mark.parametrize(
    "phases", [[IDLE], [ONE_CORE_SHORT], [ONE_SLOW_CORE], [SWAMPED], [IDLE, SWAMPED, IDLE]]
)
def test_the_thread_count_follows_the_fastest(phases):
    best = sum(600 * min(seconds.values()) for seconds in phases)
    assert simulated_seconds(7, phases) < (1.01 if phases == [IDLE] else 1.2) * best
