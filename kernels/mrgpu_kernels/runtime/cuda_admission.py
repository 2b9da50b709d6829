"""Sharing a GPU's memory between jobs whose needs are not known in advance."""

import math
import threading
from collections.abc import Callable

_RECOVERY = 0.05  # places won back by each success, so that one huge job does not slow all the rest


class Admission:
    """Runs any number of jobs at once until one runs out of memory, and then fewer.

    `release` is called before a job's next attempt, to give back memory that is merely cached.
    """

    def __init__(self, release: Callable[[], None]) -> None:
        self._release = release
        self._turn = threading.Condition()
        self._running = 0
        self._places = math.inf

    def run[Result](self, work: Callable[[], Result]) -> Result:
        """`work()`, repeated after each `MemoryError` unless it had the device to itself."""
        repeated = False
        while True:
            with self._turn:
                self._turn.wait_for(lambda: self._running + 1 <= self._places)
                self._running += 1
                alone = self._places < 2
            try:
                if repeated:
                    self._release()
                result = work()
            except MemoryError:
                if alone:
                    raise
                repeated = True
                with self._turn:
                    self._places = max(1, min(self._places, self._running) - 1)
            else:
                with self._turn:
                    self._places += _RECOVERY
                return result
            finally:
                with self._turn:
                    self._running -= 1
                    self._turn.notify_all()
