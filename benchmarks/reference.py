"""Real splat features by the million, from augmented copies of any photographs."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import special
from tqdm import tqdm

from mrgpu import __version__
from mrgpu.core.parallel import ordered_map
from mrgpu.errors import MrgpuError
from mrgpu.model.architecture import LIGHT
from mrgpu.retina.frame import View, read_view
from mrgpu.retina.networks import Networks
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.features import FEATURE_COUNT
from mrgpu.signs.hemorrhage.detector import units
from mrgpu_kernels.runtime.backend import Backend

Table = NDArray[np.float32]

_GREEN = 1  # the feature that holds a splat's mean green
_CORRELATION = 0.6  # between a splat's darkness and the score that decides its label


def splat_features(backend: Backend, view: View) -> Table:
    # The features of 2012 need no network.
    return backend.download(units(Retina(view, Networks(backend, LIGHT, ()))).features)


def augment(view: View, seed: int) -> View:
    """The retina turned, zoomed, perhaps mirrored, with another contrast in each channel."""
    rng = np.random.default_rng(seed)
    height, width = view.mask.shape
    angle, zoom = rng.uniform(0, 360), rng.uniform(0.85, 1.2)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle, zoom)
    if rng.random() < 0.5:
        turn = turn @ [[-1, 0, width], [0, 1, 0], [0, 0, 1]]
    gammas = rng.uniform(0.8, 1.25) * rng.uniform(0.9, 1.1, 3)
    curves = (255 * np.linspace(0, 1, 256)[:, None, None] ** gammas).round().astype(np.uint8)
    pixels = cv2.warpAffine(cv2.LUT(view.pixels, curves), turn, (width, height))
    mask = cv2.warpAffine(view.mask, turn, (width, height), flags=cv2.INTER_NEAREST)
    return replace(view, pixels=pixels, mask=mask)  # type: ignore[arg-type]


def reference_features(
    backend: Backend, photographs: Sequence[Path], rows: int, cache: Path, threads: int
) -> Table:
    """`rows` splats, a photograph after another. From the second round on, each is augmented."""
    identity = [__version__, rows, *((path.name, path.stat().st_size) for path in photographs)]
    file = cache / f"splats-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.npy"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(".part.npy")
        np.save(unfinished, _collect(backend, photographs, rows, threads))
        unfinished.replace(file)
    return np.asarray(np.load(file, mmap_mode="r"))


def _collect(backend: Backend, photographs: Sequence[Path], rows: int, threads: int) -> Table:
    order = np.random.default_rng(0).permutation(len(photographs))

    def features(turn: int) -> Table:
        path = photographs[order[turn % len(order)]]
        try:
            view = read_view(path)
        except MrgpuError as error:
            raise MrgpuError(f"{path}: {error}") from error
        return splat_features(backend, view if turn < len(order) else augment(view, turn))

    table, filled = np.empty((rows, FEATURE_COUNT), np.float32), 0
    with tqdm(total=rows, desc="reference", unit=" splats", unit_scale=True) as progress:
        for part in ordered_map(features, itertools.count(), threads):
            count = min(len(part), rows - filled)
            table[filled : filled + count] = part[:count]
            filled += count
            progress.update(count)
            if filled == rows:
                break
    return table


def draw_labels(features: Table, share: float) -> NDArray[np.uint8]:
    """Mark `share` of the splats, mostly dark ones, with the overlap that real hemorrhages have.

    Classes that could be told apart cleanly would flatter a search that stops early.
    """
    count = len(features)
    darkness = -special.ndtri((features[:, _GREEN].argsort().argsort() + 0.5) / count)
    noise = np.random.default_rng(0).normal(0, np.sqrt(1 - _CORRELATION**2), count)
    score = _CORRELATION * darkness + noise
    return np.asarray(score > np.quantile(score, 1 - share), np.uint8)
