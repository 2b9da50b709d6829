"""What the sections share: photographs, reference splats, screeners and the peers' searches."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageOps
from threadpoolctl import threadpool_limits

from benchmarks.baseline import LibraryPipeline
from benchmarks.floors import Limits, measure_limits
from benchmarks.peers import Search, exact_peers
from benchmarks.processes import Usage, run_python
from benchmarks.reference import Table, augment, draw_labels, reference_features, splat_features
from mrgpu.core.parallel import ordered_map
from mrgpu.model.parts import Reference
from mrgpu.model.store import save_model
from mrgpu.retina.frame import read_view
from mrgpu.screening.device import open_backend
from mrgpu.screening.screener import Screener
from mrgpu.screening.throughput import Throughput, gradable_sample, median_seconds, time_both_ways
from mrgpu_kernels.runtime.backend import Backend

STANDARD_SIZE = (1600, 1200)
SHARES = (0.01, 0.2)
"""Of hemorrhage among the reference splats: as in the public photographs, and as in 2012."""

_SAMPLE = 4
_MOST_DIMMING = 0.25  # of a copy


@dataclass(frozen=True)
class Peer:
    """An exact search, its time for the workload's queries, and the rows that it found."""

    name: str
    search: Search
    seconds: float
    nearest: NDArray[Any]


@dataclass
class Workload:
    """Each part is made when a section first asks for it. `rows` are the references' sizes."""

    photographs: Sequence[Path]
    device: str
    threads: int
    rows: Sequence[int]
    query_count: int
    file_count: int
    frame_count: int
    approximate_peers: bool
    seconds: float
    cache: Path
    scratch: Path
    _peers: dict[int, list[Peer]] = field(default_factory=dict)

    @cached_property
    def screener(self) -> Screener:
        """The default method, with the model that ships."""
        return Screener(device=self.device, threads=self.threads)

    @cached_property
    def backend(self) -> Backend:
        return open_backend(self.device, self.threads)

    def timed(
        self, work: Callable[[], object], before: Callable[[], object] = lambda: None
    ) -> float:
        """Median seconds, with the wait for whatever a GPU has yet to do."""
        marker = self.backend.zeros(1, np.uint8)
        wait = partial(self.backend.download, marker)
        return median_seconds(lambda: (work(), wait()), self.seconds, lambda: (before(), wait()))

    @contextmanager
    def library_threads(self) -> Iterator[None]:
        """Give the libraries all threads. Within mrgpu they get one, as on its command line."""
        cv2.setNumThreads(self.threads)
        with threadpool_limits(self.threads):
            yield
        cv2.setNumThreads(1)

    @cached_property
    def limits(self) -> Limits:
        return measure_limits(self.backend, self.threads, self.timed)

    @cached_property
    def sample(self) -> list[Path]:
        """The photographs that are timed. They stay out of the reference if there are others."""
        return gradable_sample(self.screener, self.photographs, _SAMPLE)

    @cached_property
    def standard(self) -> list[Path]:
        copies = [self.resized(path, STANDARD_SIZE) for path in self.sample]
        return gradable_sample(self.screener, copies, len(copies))

    def resized(self, path: Path, size: tuple[int, int]) -> Path:
        """A JPEG of the photograph's field, as large as fits in `size`."""
        left, top, width, height = read_view(path).frame.box
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        copy = self.scratch / f"{self.sample.index(path)}-{size[0]}x{size[1]}.jpg"
        crop = upright.crop((left, top, left + width, top + height))
        ImageOps.pad(crop, size).save(copy, quality=92)
        return copy

    def folder_of_copies(self, count: int) -> Path:
        """`0.jpg` and so on: the standard photographs in turn, each copy a little dimmer.

        `screen` would do the work only once for files that are the same. Turning them would enlarge
        the working frame, and the libraries are timed on the photographs as they are.
        """
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for number in range(count):
            with Image.open(self.standard[number % len(self.standard)]) as image:
                copy = ImageEnhance.Brightness(image).enhance(1 - _MOST_DIMMING * number / count)
            copy.save(folder / f"{number}.jpg", quality=92)
        return folder

    def run_command(self, *arguments: object, out: Path | None = None) -> Usage:
        """A command of mrgpu in a new process, on this run's device and threads."""
        out = out or Path(tempfile.mkdtemp(dir=self.scratch), "out")
        options = "--out", out, "--device", self.device, "--threads", self.threads
        return run_python("-m", "mrgpu", *arguments, *options)

    @cached_property
    def features(self) -> Table:
        others = [path for path in self.photographs if path not in self.sample]
        backend = self.screener.batch_pipeline.backend
        return reference_features(
            backend, others or self.sample, max(self.rows), self.cache, self.threads
        )

    @cached_property
    def scaling(self) -> tuple[Table, Table]:
        first = self.features[: min(self.rows)]
        return first.mean(axis=0, dtype=float).astype("f4"), first.std(axis=0, dtype=float).astype(
            "f4"
        )

    def reference(self, rows: int) -> Reference:
        """The first `rows` splats, standardized and rounded as a model holds them."""
        features, (center, spread) = self.features[:rows], self.scaling
        scaled = ((features - center) / spread).astype(np.float16)
        return Reference(scaled, draw_labels(features, SHARES[0]), center, spread)

    @cached_property
    def queries(self) -> Table:
        """Standardized splats, drawn evenly from augmented copies of the sample."""
        parts: list[Table] = []
        while len(parts) < len(self.sample) or sum(map(len, parts)) < self.query_count:
            view = read_view(self.sample[len(parts) % len(self.sample)])
            parts.append(splat_features(self.backend, augment(view, 2**32 + len(parts))))
        splats, (center, spread) = np.concatenate(parts), self.scaling
        return (
            splats[np.linspace(0, len(splats) - 1, self.query_count, dtype=int)] - center
        ) / spread

    def peers(self, rows: int) -> list[Peer]:
        """The exact peers on `rows` splats, fastest first."""
        if rows not in self._peers:
            points = self.reference(rows).features.astype(np.float32)
            queries, builders = self.queries, exact_peers(self.backend.name, self.threads)
            with self.library_threads():
                peers = [
                    self._peer(name, build(points), queries) for name, build in builders.items()
                ]
            self._peers[rows] = sorted(peers, key=lambda peer: peer.seconds)
        return self._peers[rows]

    def _peer(self, name: str, search: Search, queries: Table) -> Peer:
        found = [search(queries[:32])]  # Warms it up.
        seconds = self.timed(lambda: found.append(search(queries)))
        return Peer(name, search, seconds, found[-1])

    def model_file(self, rows: int) -> Path:
        """The model that ships, with `rows` reference splats in place of its own."""
        path = self.scratch / f"model-{rows}.npz"
        if not path.exists():
            save_model(replace(self.screener.model, reference=self.reference(rows)), path)
        return path

    def screener_2012(self, rows: int) -> Screener:
        return Screener(self.model_file(rows), self.device, method="2012", threads=self.threads)

    @cached_property
    def library(self) -> LibraryPipeline:
        """The baseline, on the smallest reference with its fastest exact peer."""
        rows, cutoff = min(self.rows), self.screener.model.scorings["hemorrhage/knn"].cutoff
        return LibraryPipeline(self.reference(rows), self.peers(rows)[0].search, cutoff)

    @cached_property
    def library_speed(self) -> Throughput:
        """The baseline's, on the standard photographs."""
        screen, paths = self.library.screen, self.standard
        with self.library_threads():
            many = partial(ordered_map, screen, threads=self.threads)
            return time_both_ways(screen, many, paths, self.threads, 4 * self.seconds)
