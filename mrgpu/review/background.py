"""Keeping a run's tables and report up to date while graders work."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from typing import Self

from mrgpu.archive.publish import catch_up
from mrgpu.errors import MrgpuError

_REST_SECONDS = 2.0
_REST_RATIO = 4  # A large run spends at most a fifth of the time on its tables.
_log = logging.getLogger(__name__)


class TableWriter:
    """Inside a `with` block, writes the tables at the start, soon after each `ask`, and at the end.

    Decisions are safe before this happens. `is_behind` says whether the last attempt failed.
    """

    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder
        self._asked, self._stopped = Event(), Event()
        self._thread = Thread(target=self._work, name="mrgpu-tables", daemon=True)
        self.is_behind = False

    def __enter__(self) -> Self:
        self.ask()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self.ask()
        self._thread.join()
        self._write()

    def ask(self) -> None:
        self._asked.set()

    def _work(self) -> None:
        rest = _REST_SECONDS
        while self._asked.wait() and not self._stopped.wait(rest):
            self._asked.clear()
            started = time.monotonic()
            self._write()
            if self.is_behind or self._stopped.is_set():
                self.ask()
            rest = _REST_SECONDS + _REST_RATIO * (time.monotonic() - started)

    def _write(self) -> None:
        try:
            catch_up(self._folder(), threads=1)
            self.is_behind = False
        except (MrgpuError, OSError) as error:
            self.is_behind = True
            _log.warning("the decisions are saved, but the tables must wait: %s", error)
