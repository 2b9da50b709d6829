"""Workers on a Dask cluster. They must see the photographs under the same paths as this machine."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any, cast

from mrgpu.archive.pool import SCHEDULER_LOST
from mrgpu.errors import MrgpuError

_log = logging.getLogger(__name__)
_RECOUNT_SECONDS = 10


@contextmanager
def cluster_pool(address: str) -> Iterator["ClusterPool"]:
    try:
        import distributed
    except ImportError as error:
        raise MrgpuError("--scheduler needs Dask: install mrgpu's dask extra") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MrgpuError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    # Dask logs a lost scheduler with a traceback, ahead of the message that says what to do.
    with _without_tracebacks(logging.getLogger("distributed.client")), client:
        yield ClusterPool(client, dask.KilledWorker)


@contextmanager
def _without_tracebacks(log: logging.Logger) -> Iterator[None]:
    log.addFilter(is_plain := lambda record: not record.exc_info)
    try:
        yield
    finally:
        log.removeFilter(is_plain)


class ClusterPool:
    def __init__(self, client: Any, death: type[Exception]) -> None:
        self.death = death
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._threads, self._counted = 0, float("-inf")

    def threads(self) -> int:
        """Workers come and go."""
        self._check_connection()
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            try:
                self._threads = sum(self._client.nthreads().values())
            except (OSError, CancelledError) as error:
                raise MrgpuError(SCHEDULER_LOST) from error
            self._counted = time.monotonic()
            if not self._threads:
                _log.info("waiting for a Dask worker")
        return max(1, self._threads)

    def submit[Result](self, function: Callable[[Any], Result], item: Any) -> Future[Result]:
        self._check_connection()
        return cast(Future[Result], self._executor.submit(function, item))

    def rest(self) -> None:
        """A cluster's workers are not ours to stop."""

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise MrgpuError(SCHEDULER_LOST)
