"""Join overlapping photographs of one eye into one picture."""

import argparse
import logging
from pathlib import Path
from typing import Any

from mrgpu.cli.arguments import add_threads_option
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_LONGEST = 6000  # pixels: five fields in a row at working scale


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="a PNG, JPEG or TIFF file"
    )
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exits 1 if the mosaic lacks some of the photographs."""
    from PIL import Image

    from mrgpu.eye.reading import Reading
    from mrgpu.eye.registration.layout import Atlas
    from mrgpu.eye.registration.mosaic import blend
    from mrgpu.screening.device import thread_budget

    files, out = list(dict.fromkeys(arguments.images)), arguments.out
    if len(files) < 2:
        raise MrgpuError("a mosaic needs at least two photographs")
    if out.suffix.lower() not in _SUFFIXES:
        raise MrgpuError(f"--out must end in one of {', '.join(_SUFFIXES)}, got {out.name!r}")
    if out.exists():
        raise MrgpuError(f"{out} already exists: choose another --out")
    limit_libraries()
    threads = thread_budget(arguments.threads)
    layout = Atlas(dict(enumerate(map(Reading, files))), threads).layout()
    left_out = [f"{files[number]}: {reason}" for number, reason in layout.reasons]
    placed = dict(layout.groups[0])
    if len(placed) < 2:
        raise MrgpuError("\n  ".join(["no two of the photographs can be joined", *left_out]))
    views = [Reading(files[number]).view() for number in placed]
    mosaic = blend(views, list(placed.values()), _LONGEST, threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"quality": 95} if out.suffix.lower() in (".jpg", ".jpeg") else {}
    Image.fromarray(mosaic.pixels).save(out, compress_level=1, **options)
    for line in left_out:
        logging.getLogger(__name__).warning("left out %s", line)
    print(f"{len(placed)} of {len(files)} photographs joined in {out}")
    return 1 if left_out else 0
