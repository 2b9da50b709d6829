"""One writer for each format. Each takes an empty folder and the photographs to write."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from mrgpu import __version__
from mrgpu.core.signs import SIGNS
from mrgpu.results.export.outlines import Outlined, polygon, without_holes
from mrgpu.results.lesions import Sighting
from mrgpu.results.tables import open_table

Shape = tuple[int, int]
Photographs = Iterable[tuple[Outlined, Shape]]
"""With each one's height and width."""

_LONGEST_NAME = 50  # characters, which may take four bytes each


def write_coco(index: Path, photographs: Photographs) -> None:
    """One file of COCO instance annotations. They are streamed, so any run fits in memory."""
    numbers = {name: n for n, name in enumerate((s for s in SIGNS if SIGNS[s].outlined), 1)}
    head = {
        "info": {"description": "Lesions counted by mrgpu", "version": __version__},
        "licenses": [],
        "categories": [
            {"id": n, "name": name, "supercategory": "lesion"} for name, n in numbers.items()
        ],
    }
    images, ids = [], count(1)
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=index.parent) as annotations:
        for image, (photograph, (height, width)) in enumerate(photographs, 1):
            name = photograph.entry.finding.path
            images.append({"id": image, "file_name": name, "width": width, "height": height})
            for each in photograph.lesions:
                keys = {
                    "id": next(ids),
                    "image_id": image,
                    "category_id": numbers[each.lesion.kind],
                }
                annotations.write("," * (keys["id"] > 1))
                annotations.write(json.dumps(keys | _instance(each, (height, width))))
        annotations.seek(0)
        with index.open("w", encoding="ascii") as file:
            file.write(json.dumps(head | {"images": images})[:-1] + ', "annotations": [')
            shutil.copyfileobj(annotations, file)
            file.write("]}\n")


def write_geojson(index: Path, photographs: Photographs) -> None:
    """A file of QuPath annotations for each photograph."""
    with open_table(index, ("path", "file", "lesions")) as table:
        for stem, photograph, _ in _named(photographs):
            features = list(map(_feature, photograph.lesions))
            collection = {"type": "FeatureCollection", "features": features}
            (file := index.with_name(f"{stem}.geojson")).write_text(json.dumps(collection))
            path = photograph.entry.finding.path
            table.write([{"path": path, "file": file.name, "lesions": len(features)}])


def write_masks(index: Path, photographs: Photographs) -> None:
    """A 16-bit label image for each sign of each photograph."""
    with open_table(index, ("path", "kind", "file", "lesions")) as table:
        for stem, photograph, shape in _named(photographs):
            for sign in photograph.signs:
                own = [
                    polygon(each.lesion) for each in photograph.lesions if each.lesion.kind == sign
                ]
                file = index.with_name(f"{stem}-{sign}.png")
                Image.fromarray(_label_image(own, shape)).save(file, compress_level=3)
                path = photograph.entry.finding.path
                table.write([{"path": path, "kind": sign, "file": file.name, "lesions": len(own)}])


WRITERS: dict[str, tuple[str, Callable[[Path, Photographs], None]]] = {
    "coco": ("coco.json", write_coco),
    "geojson": ("geojson.csv", write_geojson),
    "masks": ("masks.csv", write_masks),
}
"""By format: the name of its index, beside which any other files go, and its writer."""


def _facts(sighting: Sighting) -> dict[str, Any]:
    return {
        "trait": sighting.lesion.trait,
        "source": sighting.source,
        "eye_lesion": sighting.number,
    }


def _instance(sighting: Sighting, shape: Shape) -> dict[str, Any]:
    pieces = without_holes(polygon(sighting.lesion))  # COCO's polygons can have none.
    edges = [np.clip(each.exterior.coords[:-1], 0, shape[::-1]).round(2) for each in pieces]
    corners = np.concatenate(edges)
    return {
        "segmentation": [edge.ravel().tolist() for edge in edges],
        "bbox": [*corners.min(0).tolist(), *np.ptp(corners, axis=0).round(2).tolist()],
        "area": sighting.lesion.area_px,
        "iscrowd": 0,
        "score": round(sighting.lesion.score, 4),
        "attributes": _facts(sighting),
    }


def _feature(sighting: Sighting) -> dict[str, Any]:
    lesion = sighting.lesion
    sizes = {"score": lesion.score, "area_px": lesion.area_px, "diameter_dd": lesion.diameter_dd}
    return {
        "type": "Feature",
        "geometry": shapely.geometry.polygon.orient(polygon(lesion)).__geo_interface__,
        "properties": {
            "objectType": "annotation",
            "classification": {"name": lesion.kind, "color": SIGNS[lesion.kind].color},
            "measurements": {name: size for name, size in sizes.items() if size is not None},
            "metadata": {name: str(fact) for name, fact in _facts(sighting).items() if fact},
        },
    }


def _label_image(polygons: list[shapely.Polygon], shape: Shape) -> NDArray[np.uint16]:
    """Polygon n has the label n + 1. Small ones lie on top, and every one keeps some pixel."""
    labels = np.zeros(shape, np.uint16)
    anchors: dict[tuple[int, int], int] = {}
    for label, each in sorted(enumerate(polygons, 1), key=lambda pair: -pair[1].area):
        low, high = np.reshape(each.bounds, (2, 2))
        left, top = np.clip(low - 1, 0, np.subtract(shape[::-1], 2)).astype(int)
        right, bottom = np.clip(high + 1, 2, shape[::-1]).astype(int)
        y, x = np.mgrid[top:bottom, left:right]
        inside = shapely.contains_xy(each, x + 0.5, y + 0.5)
        labels[top:bottom, left:right][inside] = label
        center = each.representative_point()
        nearest = np.argsort(np.hypot(x + 0.5 - center.x, y + 0.5 - center.y), axis=None)
        pixels = ((int(y.flat[n]), int(x.flat[n])) for n in nearest)
        anchors[next(pixel for pixel in pixels if pixel not in anchors)] = label
    for pixel, label in anchors.items():
        labels[pixel] = label
    return labels


def _named(photographs: Photographs) -> Iterator[tuple[str, Outlined, Shape]]:
    """Each with its file's stem, made safe on any system, and numbered if it was taken."""
    taken: set[str] = set()
    latest: dict[str, int] = {}
    for photograph, shape in photographs:
        stem = PurePath(photograph.entry.finding.path).stem
        stem = name = re.sub(r"^\.|[^\w .()+-]", "_", stem)[:_LONGEST_NAME]
        while name.casefold() in taken:
            latest[stem] = latest.get(stem, 1) + 1
            name = f"{stem}-{latest[stem]}"
        taken.add(name.casefold())
        yield name, photograph, shape
