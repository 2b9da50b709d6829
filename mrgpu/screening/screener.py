"""The Python interface for screening."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from mrgpu import __version__
from mrgpu.core import options
from mrgpu.core.files import digest_of
from mrgpu.core.finding import Finding, Maps
from mrgpu.core.parallel import ordered_map
from mrgpu.errors import MrgpuError, UngradableError, UnreadableImageError
from mrgpu.io.images import Source, detached, name_of
from mrgpu.model.store import load_model
from mrgpu.retina.frame import decode
from mrgpu.screening.describe import describe, map_names
from mrgpu.screening.device import open_backend, thread_budget
from mrgpu.screening.later_maps import LaterMaps, Screen
from mrgpu.screening.pipeline import Examination, Pipeline, Settings
from mrgpu_kernels.neighbors.engines import load_engine
from mrgpu_kernels.runtime.cpu import CpuBackend

log = logging.getLogger(__name__)


class Screener:
    """Screens fundus photographs with one model on one device. Safe to share between threads.

    `model` is a file's path, or None for the model that ships with mrgpu. `field_degrees` is the
    camera's field of view, where it is known. It overrides that of a DICOM header.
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
        if field_degrees is not None:
            options.check_field_degrees(field_degrees)
        self.settings = Settings(method, operating_point, field_degrees, knn_engine)
        self.model = load_model(model)
        file = None if model is None else Path(model).absolute()
        self._model_file = file, digest_of(file) if file else __version__
        self.threads = thread_budget(threads)
        self._backend = open_backend(device, self.threads)
        self.device = self._backend.name

    def analyze(self, photograph: Source) -> Finding:
        """Screen a path, a binary file, a PIL image or a uint8 RGB array.

        A bad photograph gives a finding that says why.
        """
        source = _taken(photograph)
        return source if isinstance(source, Finding) else analyze(self._for_one, source)[0]

    def analyze_many(self, photographs: Iterable[Source]) -> Iterator[Finding]:
        """Screen several at a time, and yield their findings lazily and in order.

        The findings of paths are small enough to keep: looking up a map screens its file again.
        """
        is_array = isinstance(photographs, np.ndarray) and photographs.ndim < 4
        is_one = isinstance(photographs, str | os.PathLike | Image.Image)
        if is_array or is_one or hasattr(photographs, "read"):
            photographs = [cast(Source, photographs)]
        pipeline = self.batch_pipeline
        elsewhere = partial(_open_screen, *self._model_file, self.settings)
        later = LaterMaps(partial(_maps, pipeline), elsewhere)

        def screen(source: Source | Finding) -> Finding:
            if isinstance(source, Finding):
                return source
            if not isinstance(source, str | os.PathLike):
                return analyze(pipeline, source)[0]
            file, digest = Path(source), ""
            with suppress(OSError, ValueError):  # Screening will say why it cannot be read.
                digest = digest_of(file) if file.is_file() else ""
            finding, examination = analyze(pipeline, source, keep_maps=False)
            names = map_names(examination) if examination else []
            return replace(finding, maps=later.of(file, digest, names))

        return ordered_map(screen, map(_taken, photographs), self.threads)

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
    pipeline: Pipeline, source: Source, keep_maps: bool = True, field_degrees: float | None = None
) -> tuple[Finding, Examination | None]:
    """The field of view is `field_degrees`, or else the settings', or else the file's own."""
    path, degrees = name_of(source), field_degrees or pipeline.settings.field_degrees

    def work() -> tuple[Finding, Examination]:
        examination = pipeline.examine(photograph, degrees)
        return describe(path, examination, keep_maps), examination

    try:
        photograph = decode(source, degrees)  # Decoding need not wait for room on a GPU.
        return pipeline.backend.admit(work)
    except UngradableError as error:
        return Finding(path, "ungradable", str(error), gradable_share=error.gradable_share), None
    except UnreadableImageError as error:
        return Finding(path, "error", str(error)), None
    except MemoryError:
        if pipeline.backend.name == "cpu":
            raise
    log.warning("%s does not fit on the GPU, and is screened on the CPU", path or "a photograph")
    return analyze(pipeline.on_one_core, source, keep_maps, field_degrees)


def _taken(source: Source) -> Source | Finding:
    """The caller may close or reuse a file as soon as the next one is asked for."""
    try:
        return detached(source)
    except UnreadableImageError as error:
        return Finding(name_of(source), "error", str(error))


def _maps(pipeline: Pipeline, source: Source) -> Maps:
    return analyze(pipeline, source)[0].maps


@lru_cache(maxsize=1)
def _open_screen(model: Path | None, identity: str, settings: Settings) -> Screen:
    screener = Screener(model, "cpu", **asdict(settings))
    if screener._model_file[1] != identity:
        raise MrgpuError("the model has changed since this photograph was screened")
    return partial(_maps, screener._for_one)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
