"""Feeding workers that may die, wherever they are."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, runtime_checkable

from mrgpu.errors import MrgpuError

SCHEDULER_LOST = "the scheduler was lost: repeat the command to go on"

_HOPELESS = 50  # deaths in a row, beyond what one crash can take with it


class Pool(Protocol):
    @property
    def death(self) -> type[Exception]:
        """What a future raises if its worker died."""

    def threads(self) -> int:
        """How many items can be worked on at once, just now."""

    def submit[Result](self, function: Callable[[Any], Result], item: Any) -> Future[Result]: ...

    def rest(self) -> None:
        """Give back what memory can be given, while there is no work."""


@runtime_checkable
class Placeable(Protocol):
    """A function that a worker with a device of its own runs on that device."""

    def on(self, device: str) -> Callable[[Any], Any]: ...


@dataclass(frozen=True)
class Failure:
    reason: str


def run_all[Item, Result](
    pool: Pool, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[tuple[Item, Result | Failure]]:
    """Each item with its result, as they finish. `MrgpuError` from `function` ends the run.

    A crash takes bystanders with it, and memory may run out only in company. So whatever fails is
    tried again at the end, alone, and only then becomes a `Failure`.
    """
    suspects, deaths = [], 0
    for item, future in _as_finished(pool, function, iter(items)):
        result = _result(pool, future)
        deaths = deaths + 1 if isinstance(future.exception(), pool.death) else 0
        if deaths > _HOPELESS + 2 * pool.threads():
            raise MrgpuError("the workers keep dying: try fewer --threads, or `mrgpu doctor`")
        if isinstance(result, Failure):
            suspects.append(item)
        else:
            yield item, result
    for item in suspects:
        yield item, _result(pool, pool.submit(function, item))


def _as_finished[Item, Result](
    pool: Pool, function: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each thread has one item in hand and one waiting, so it never idles and memory stays flat."""
    running: dict[Future[Result], Item] = {}
    while True:
        room = max(0, 2 * pool.threads() - len(running))
        running.update((pool.submit(function, item), item) for item in islice(items, room))
        if not running:
            return
        # The timeout lets Ctrl-C through on Windows, and new workers of a cluster get fed.
        for future in wait(running, 1, FIRST_COMPLETED).done:
            yield running.pop(future), future


def _result[Result](pool: Pool, future: Future[Result]) -> Result | Failure:
    try:
        return future.result()
    except MrgpuError:
        raise
    except CancelledError as error:
        raise MrgpuError(SCHEDULER_LOST) from error
    except pool.death:
        return Failure("it crashed its worker twice: the file is damaged, or memory ran out")
    except Exception as error:
        return Failure(f"unexpected {type(error).__name__}: {error}")
