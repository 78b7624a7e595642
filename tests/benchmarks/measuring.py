"""Timing, peak memory and tables."""

import ctypes
import re
import statistics
import sys
import time
from pathlib import Path


def finish(result):
    """Wait until a GPU, or JAX, has computed `result`."""
    if "jax" in sys.modules:
        sys.modules["jax"].block_until_ready(result)
    first = result[0] if isinstance(result, tuple | list) and result else result
    if type(first).__module__.startswith("cupy"):
        first.device.synchronize()
    return result


def once(function):
    """The seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = finish(function())
    return time.perf_counter() - began, result


def seconds(function, budget=0.4):
    """The median time of a call, after one to warm up. A call of two seconds is timed once."""
    times = [once(function)[0]]
    while times[0] < 2 and (len(times) < 4 or sum(times[1:]) < budget):
        times.append(once(function)[0])
    return statistics.median(times[1:] or times)


def memory(field):
    """A field of this process's memory status in MB, on Linux."""
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def peak(function):
    """The MB by which a call raises resident memory at its highest, and its result."""
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused, and go uncounted
    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    result = finish(function())
    return memory("VmHWM") - before, result


def shown(time):
    unit, scale = ("s", 1) if time >= 0.9995 else ("ms", 1e3) if time >= 0.9995e-3 else ("µs", 1e6)
    return f"{time * scale:.3g} {unit}"


def megabytes(path):
    return f"{Path(path).stat().st_size / 1e6:.1f} MB"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def comparison_header():
    header("call", "size", "time", "peak MB", "peer or floor", "its time", "speed-up")


class Choice:
    """Which cases to run: those with one of `words` in their name, or all if there are none."""

    words, count = (), 0

    def takes(self, name):
        taken = not self.words or any(word in name for word in self.words)
        self.count += taken
        return taken


CHOICE = Choice()
_BRIEF = 0.1  # seconds for which `compare` repeats a call
_ON_THE_HOST = ("gensim", "loop", "generator")  # peers that are the same beside every backend
_peer_times = {}


def compare(name, size, ours, peer_name=None, peer=None):
    """Print one row: `ours` beside `peer`. The first call gives the memory, and is not timed."""
    if not CHOICE.takes(name):
        return
    rise = peak(ours)[0]
    mine, case = _median(ours, _BRIEF), (name, size, peer_name)
    if peer and not (peer_name in _ON_THE_HOST and case in _peer_times):
        first = once(peer)[0]
        is_slow = first > (0.5 if peer_name in _ON_THE_HOST else 2)  # the others may compile
        _peer_times[case] = first if is_slow else _median(peer, _BRIEF)
    comparison(name, size, mine, rise, peer_name, peer and _peer_times[case])


def _median(function, budget):
    """The median time of as many calls as fill `budget`, and of three if they fit in 1.5 s."""
    times = []
    while sum(times) < budget or (len(times) < 3 and sum(times) + min(times) < 1.5):
        times.append(once(function)[0])
    return statistics.median(times)


def comparison(name, size, mine, rise, peer_name, theirs):
    against = (peer_name, shown(theirs), f"{theirs / mine:.3g}") if theirs else ("", "", "")
    row(name, size, shown(mine), f"{rise:.0f}", *against)
