"""Threads on the host."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from cbowkit.backend import allowance
from cbowkit.backend.checks import whole_number

T = TypeVar("T")
R = TypeVar("R")


def thread_count(workers: int | None) -> int:
    """The cores that this process may use, container limits counted, and at most `workers`.

    More threads than cores would only wait for each other.
    """
    cores = allowance.cores()
    return cores if workers is None else min(whole_number("workers", workers), cores)


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on up to eight threads, in order, reading only a few items ahead."""
    threads = min(workers, 8)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
