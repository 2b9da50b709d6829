"""One run over files and folders."""

import csv
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from mrgpu import tables
from mrgpu.errors import MrgpuError
from mrgpu.finding import Finding
from mrgpu.parallel import ordered_map
from mrgpu.pictures import draw_pictures
from mrgpu.read import IMAGE_SUFFIXES
from mrgpu.screener import Screener, analyze


def screen_archive(
    screener: Screener, inputs: Sequence[Path], out: Path, maps: bool
) -> Counter[str]:
    """Write the tables, and return how many photographs got each status."""
    paths = list(dict.fromkeys(path for given in inputs for path in _photographs(given)))
    if (out / "images.csv").exists() or (out / "lesions.csv").exists():
        raise MrgpuError(f"{out} already holds results: choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    pipeline = screener.batch_pipeline

    def screen(path: Path) -> Finding:
        finding, examination = analyze(pipeline, path)
        if maps and examination:
            folder = out / "maps" / f"{path.name}-{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
            folder.mkdir(parents=True, exist_ok=True)
            for name, pixels in draw_pictures(examination):
                Image.fromarray(pixels).save(folder / name, quality=90, compress_level=1)
        return finding

    counts: Counter[str] = Counter()
    with (
        (out / "images.csv").open("w", newline="", encoding="utf-8") as images,
        (out / "lesions.csv").open("w", newline="", encoding="utf-8") as lesions,
    ):
        csv.writer(images).writerow(tables.IMAGE_COLUMNS)
        csv.writer(lesions).writerow(tables.LESION_COLUMNS)
        for finding in tqdm(ordered_map(screen, paths, screener.threads), total=len(paths)):
            csv.writer(images).writerow(tables.image_row(finding))
            csv.writer(lesions).writerows(tables.lesion_rows(finding))
            counts[finding.status] += 1
    return counts


def _photographs(given: Path) -> list[Path]:
    if not given.exists():
        raise MrgpuError(f"no such file or folder: {given}")
    if not given.is_dir():
        return [given]
    return sorted(path for path in given.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
