"""Running tiles on a Dask cluster."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from distributed.comm import resolve_address
from threadpoolctl import threadpool_limits

from beliefmap.errors import InputError
from beliefmap.geo.grid import Window
from beliefmap.notes import collect_notes, logger, note
from beliefmap.tiling.threads import Pool

T = TypeVar("T")

CONNECT_SECONDS = 5
WORKER_SECONDS = 120  # how long a cluster may be without workers, as while they start or restart
POLL_SECONDS = 2

# Closing a client that has lost its scheduler logs a traceback, which would bury our own message.
logging.getLogger("distributed.client").addFilter(lambda record: not isinstance(record.msg, asyncio.CancelledError))


class _Job(WorkerPlugin):  # type: ignore[misc]
    """Carries the function, once, to every worker. Unlike scattered data, it also reaches those that join later."""

    def __init__(self, function: Callable[[Window], Any]) -> None:
        self.function = function

    def setup(self, worker: Any) -> None:
        self.limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self.limits.restore_original_limits()


def _run_tile(job: str, window: Window) -> tuple[Any, list[str]]:
    with collect_notes() as notes:
        return get_worker().plugins[job].function(window), notes


class _Cluster:
    def __init__(self, client: Client, address: str) -> None:
        self.client, self.address = client, address
        self.job = f"beliefmap-{uuid.uuid4().hex}"
        self._threads, self._counted = 0, -float("inf")

    def threads(self) -> int:
        """Counted afresh now and then, since a cluster grows and shrinks."""
        if time.monotonic() - self._counted > POLL_SECONDS:
            with self._connected():
                self._threads, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        return self._threads

    def start(self, window: Window) -> Callable[[], Any]:
        with self._connected():
            return partial(self._result, self.client.submit(_run_tile, self.job, window, pure=False))

    def _result(self, future: Future) -> Any:
        staffed = time.monotonic()
        while not future.done():
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=POLL_SECONDS)
            if self.threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKER_SECONDS:
                raise InputError(f"The cluster has no workers. Start some with: dask worker {self.address}")
        try:
            result, notes = future.result()
        except KilledWorker as error:
            raise InputError("Workers keep dying on one tile. Give them more memory, or lower --tile.") from error
        except CancelledError as error:
            raise self._lost() from error
        for text in notes:
            note(text)
        return result

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self.client.status != "running":
            raise self._lost()
        try:
            yield
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> InputError:
        return InputError(f"Lost the Dask scheduler at {self.address}.")


@contextmanager
def cluster_pool(function: Callable[[Window], T], address: str) -> Iterator[Pool[T]]:
    try:
        resolve_address(address)  # a Client that fails on a malformed address hangs the exit
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Give the address that `dask scheduler` prints."
        ) from error
    with client:
        cluster = _Cluster(client, address)
        try:
            try:
                client.register_plugin(_Job(function), name=cluster.job)
            except ImportError as error:
                raise InputError(f"Install the same beliefmap on the scheduler and every worker: {error}.") from error
            if not cluster.threads():
                logger.info(f"Waiting for workers to join {address}.")
            yield Pool(cluster.start, cluster.threads)
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):  # the scheduler has gone, or never got the job
                    client.unregister_worker_plugin(cluster.job)
