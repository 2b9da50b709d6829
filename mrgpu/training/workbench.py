"""What the steps of one training run share: options, a device, a cache and a progress bar."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import cattrs
import joblib

import mrgpu
import mrgpu_kernels
from mrgpu.core.parallel import ordered_map
from mrgpu.core.progress import with_progress
from mrgpu.datasets.records import Record
from mrgpu.retina.retina import Retina
from mrgpu.screening.device import open_backend, thread_budget
from mrgpu.screening.pipeline import Pipeline


@dataclass(frozen=True)
class Options:
    """`steps` of fine-tuning for the network; 0 keeps it as it is."""

    cache: Path
    seed: int = 0
    folds: int = 3
    steps: int = 0
    device: str = "auto"
    threads: int | None = None


class Workbench:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.backend = open_backend(options.device, 1)
        self._cached = joblib.Memory(options.cache, mmap_mode="r", verbose=0).cache(
            _make, ignore=["make"]
        )

    def each[Item, Result](
        self, title: str, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        def admitted(item: Item) -> Result:
            return self.backend.admit(lambda: function(item))

        results = ordered_map(admitted, items, thread_budget(self.options.threads))
        return list(with_progress(results, len(items), "photograph", title))

    def measure[Result](
        self,
        title: str,
        key: Any,
        pipeline: Pipeline,
        function: Callable[[Pipeline, Retina, Record], Result],
        records: Sequence[Record],
    ) -> list[Result]:
        """`function` of each record as the pipeline reads it, cached under `key`."""

        def run(record: Record) -> Result:
            def make() -> Result:
                return function(pipeline, pipeline.read(record.image, record.field_degrees), record)

            return self.cached((key, record.key), make)

        return self.each(title, run, records)

    def key_of(self, *inputs: Any) -> str:
        """A name for whatever this code makes from these inputs."""
        return str(joblib.hash((code_digest(), self.options.seed, inputs)))

    def shelve[Result](self, key: Any, make: Callable[[], Result]) -> Callable[[], Result]:
        """Store `make()` unless it is stored under `key`, and return a function that opens it.

        Its arrays are mapped from the disk, so memory does not grow with their number.
        """
        shelved = self._cached.call_and_shelve((code_digest(), self.options.seed, key), make)
        return cast(Callable[[], Result], shelved.get)

    def cached[Result](self, key: Any, make: Callable[[], Result]) -> Result:
        """`make()`, or what it gave before under `key`, in memory."""
        # Each mapped array would hold a file open.
        return copy.deepcopy(self.shelve(key, make)())


@cache
def code_digest() -> str:
    """Changes with any edit to the source, so that the cache never gives what older code made."""
    digest = hashlib.sha256()
    for package in (mrgpu, mrgpu_kernels):
        for source in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()


def fingerprint_of(part: Any) -> str:
    """For the key of whatever depends on a model, or on a part of one."""
    return str(joblib.hash(cattrs.unstructure(part)))


def _make(key: Any, make: Callable[[], Any]) -> Any:
    return make()
