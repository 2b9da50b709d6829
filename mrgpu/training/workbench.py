"""What the steps of one training run share: options, a device, a cache and a progress bar."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import cattrs
import joblib

from mrgpu import __version__
from mrgpu.core.parallel import ordered_map
from mrgpu.core.progress import with_progress
from mrgpu.screening.device import open_backend, thread_budget

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Options:
    """`steps` of fine-tuning for the network; 0 keeps it as it is. With `compact`, the model keeps
    a sample of the reference splats, and each sign is fitted on a sample of the photographs."""

    cache: Path
    seed: int = 0
    folds: int = 3
    steps: int = 0
    compact: bool = False
    device: str = "auto"
    threads: int | None = None


class Workbench:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.backend = open_backend(options.device, 1)
        self._cached = joblib.Memory(options.cache, mmap_mode="r", verbose=0).cache(
            _make, ignore=["make"]
        )

    def each(
        self, title: str, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        def admitted(item: _Item) -> _Result:
            return self.backend.admit(lambda: function(item))

        results = ordered_map(admitted, items, thread_budget(self.options.threads))
        return list(with_progress(results, len(items), "photograph", title))

    def shelve(self, key: Any, make: Callable[[], _Result]) -> Callable[[], _Result]:
        """Store `make()` unless it is stored under `key`, and return a function that opens it.

        Its arrays are mapped from the disk, so memory does not grow with their number.
        """
        shelved = self._cached.call_and_shelve((__version__, self.options.seed, key), make)
        return cast(Callable[[], _Result], shelved.get)

    def recall(self, key: Any, make: Callable[[], _Result]) -> _Result:
        """`make()`, or what it gave before under `key`, in memory."""
        # Each mapped array would hold a file open.
        return copy.deepcopy(self.shelve(key, make)())


def fingerprint_of(part: Any) -> str:
    """For the key of whatever depends on a model, or on a part of one."""
    return str(joblib.hash(cattrs.unstructure(part)))


def _make(key: Any, make: Callable[[], Any]) -> Any:
    return make()
