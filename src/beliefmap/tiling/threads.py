"""Running tiles on this computer's threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Generic, TypeVar

from threadpoolctl import threadpool_limits

from beliefmap.geo.grid import Window

T = TypeVar("T")


@dataclass(frozen=True)
class Pool(Generic[T]):
    """Somewhere to run one function. `start` begins a tile, and returns a call that waits for its result."""

    start: Callable[[Window], Callable[[], T]]
    threads: Callable[[], int]


@contextmanager
def thread_pool(function: Callable[[Window], T], threads: int) -> Iterator[Pool[T]]:
    executor = ThreadPoolExecutor(threads, thread_name_prefix="tile")

    def start(window: Window) -> Callable[[], T]:
        # The caller's context, so that a tile's notes reach the report of its run.
        return executor.submit(copy_context().run, function, window).result

    with threadpool_limits(1):  # the tiles already fill the cores
        try:
            yield Pool(start, lambda: threads)
        finally:
            executor.shutdown(cancel_futures=True)
