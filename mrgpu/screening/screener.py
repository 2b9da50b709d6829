"""The Python interface for screening."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from mrgpu.core import options
from mrgpu.core.finding import Finding, Maps
from mrgpu.core.parallel import ordered_map
from mrgpu.errors import UngradableError, UnreadableImageError
from mrgpu.io.images import Source
from mrgpu.model.store import load_model
from mrgpu.screening.describe import describe, map_names, maps_of
from mrgpu.screening.device import open_backend, thread_budget
from mrgpu.screening.pipeline import Examination, Pipeline, Settings
from mrgpu_kernels.neighbors.engines import load_engine
from mrgpu_kernels.runtime.cpu import CpuBackend

log = logging.getLogger(__name__)


class Screener:
    """Screens fundus photographs with one model on one device. Safe to share between threads.

    `model` is a file's path, or None for the model that ships with mrgpu. `field_degrees` is the
    camera's field of view, where it is known.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        *,
        method: str = "default",
        operating_point: str = "specific",
        threads: int | None = None,
        field_degrees: float | None = None,
        knn_engine: str = "mrgpu",
    ) -> None:
        _check_choice("method", method, options.METHODS)
        _check_choice("operating_point", operating_point, options.OPERATING_POINTS)
        load_engine(knn_engine)
        if field_degrees is not None and not 10 <= field_degrees <= 200:
            raise ValueError(f"field_degrees must be from 10 to 200, got {field_degrees}")
        self.settings = Settings(method, operating_point, field_degrees, knn_engine)
        self.model = load_model(model)
        self.threads = thread_budget(threads)
        self._backend = open_backend(device, self.threads)
        self.device = self._backend.name

    def analyze(self, photograph: Source) -> Finding:
        """Screen a file or a uint8 RGB array. A bad one gives a finding that says why."""
        return analyze(self._for_one, photograph)[0]

    def analyze_many(self, photographs: Iterable[Source]) -> Iterator[Finding]:
        """Screen several at a time, and yield their findings lazily and in order.

        These findings are small enough to keep: looking up a map screens its file again.
        """
        pipeline = self.batch_pipeline

        @lru_cache(maxsize=1)
        def again(path: str) -> Maps:
            return maps_of(pipeline.examine(path))

        def screen(source: Source) -> Finding:
            is_array = isinstance(source, np.ndarray)
            finding, examination = analyze(pipeline, source, keep_maps=is_array)
            if is_array or not examination:
                return finding
            path = str(Path(finding.path).absolute())
            makers = {n: partial(lambda name: again(path)[name], n) for n in map_names(examination)}
            return replace(finding, maps=Maps(makers))

        return ordered_map(screen, photographs, self.threads)

    @cached_property
    def _for_one(self) -> Pipeline:
        return Pipeline(self._backend, self.model, self.settings)

    @cached_property
    def batch_pipeline(self) -> Pipeline:
        """The pipeline for `threads` photographs at a time."""
        # A photograph for each thread leaves no core waiting during the serial steps.
        if self.device == "cpu" and self.threads > 1:
            return Pipeline(CpuBackend(1), self.model, self.settings)
        return self._for_one


def analyze(
    pipeline: Pipeline, source: Source, keep_maps: bool = True
) -> tuple[Finding, Examination | None]:
    path = "" if isinstance(source, np.ndarray) else os.fspath(source)

    def work() -> tuple[Finding, Examination]:
        examination = pipeline.examine(source)
        return describe(path, examination, keep_maps), examination

    try:
        return pipeline.backend.admit(work)
    except UngradableError as error:
        return Finding(path, "ungradable", str(error), gradable_share=error.gradable_share), None
    except UnreadableImageError as error:
        return Finding(path, "error", str(error)), None
    except MemoryError:
        if pipeline.backend.name == "cpu":
            raise
    log.warning("%s does not fit on the GPU, and is screened on the CPU", path or "an array")
    return analyze(pipeline.on_one_core, source, keep_maps)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
