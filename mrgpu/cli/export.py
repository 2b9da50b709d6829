"""Write a finished run's counted lesions as COCO, as GeoJSON for QuPath, or as label images."""

import argparse
from pathlib import Path

FORMATS = ("coco", "geojson", "masks")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="DIR", help="the --out of `mrgpu screen`")
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(arguments: argparse.Namespace) -> int:
    """Exits 1 if some photographs have changed or gone."""
    from mrgpu.archive.reader import open_run
    from mrgpu.results.export.folder import export

    with open_run(arguments.results) as finished:
        eyes = ((each.eye, each.entries) for each in finished.eyes())
        done = export(eyes, arguments.format, arguments.out)
    print(f"Wrote {done.lesions} lesions of {done.photographs} photographs to {arguments.out}.")
    return 1 if done.missing else 0
