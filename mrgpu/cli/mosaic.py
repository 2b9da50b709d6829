"""Join overlapping photographs of one eye into one picture."""

import argparse
import logging
from pathlib import Path
from typing import Any

from mrgpu.cli.arguments import add_threads_option
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="a PNG, JPEG or TIFF file"
    )
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exits 1 if the mosaic lacks some of the photographs."""
    from PIL import Image

    from mrgpu.eye.api import mosaic

    files, out = list(dict.fromkeys(arguments.images)), arguments.out
    if out.suffix.lower() not in _SUFFIXES:
        raise MrgpuError(f"--out must end in one of {', '.join(_SUFFIXES)}, got {out.name!r}")
    if out.exists():
        raise MrgpuError(f"{out} already exists: choose another --out")
    limit_libraries()
    joined = mosaic(files, threads=arguments.threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"quality": 95} if out.suffix.lower() in (".jpg", ".jpeg") else {}
    Image.fromarray(joined.pixels).save(out, compress_level=1, **options)
    for each in joined.left_out:
        logging.getLogger(__name__).warning("left out %s: %s", each.path, each.reason)
    print(f"{len(files) - len(joined.left_out)} of {len(files)} photographs joined in {out}")
    return 1 if joined.left_out else 0
