"""Compare two visits of one eye: which lesions are new, persisting or resolved."""

import argparse
import logging
from pathlib import Path

from mrgpu.cli.arguments import add_screener_options, open_screener
from mrgpu.errors import MrgpuError

_OUTPUTS = ("changes.csv", "lesion_changes.csv", "change.jpg")


def configure(parser: argparse.ArgumentParser) -> None:
    for name in ("before", "after"):
        parser.add_argument(
            name, type=Path, metavar=name.upper(), help="a photograph, or a folder of one eye's"
        )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--inverted", action="store_true", help="the pictures are turned, as by an indirect lens"
    )
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exits 1 if some photograph had to be left out."""
    from PIL import Image

    from mrgpu.eye.api import compare, grade
    from mrgpu.eye.change.picture import draw_change
    from mrgpu.results import codebook, rows
    from mrgpu.results.tables import open_table

    summary, lesions, picture = outputs = [arguments.out / name for name in _OUTPUTS]
    for path in outputs:
        if path.exists():
            raise MrgpuError(f"{path} already exists: choose another --out")
    visits = [(given, _photographs(given)) for given in (arguments.before, arguments.after)]
    screener = open_screener(arguments)
    before, after = (
        grade(files, screener, visit=given.name, inverted=arguments.inverted)
        for given, files in visits
    )
    change = compare(before, after, screener)
    arguments.out.mkdir(parents=True, exist_ok=True)
    with open_table(summary, codebook.names("changes")) as table:
        table.write([rows.change_row(change)])
    with open_table(lesions, codebook.names("lesion_changes")) as table:
        table.write(rows.lesion_change_rows(change))
    Image.fromarray(draw_change(change)).save(picture, quality=92)
    for each in change.left_out:
        logging.getLogger(__name__).warning("left out %s: %s", each.path, each.reason)
    print(", ".join(f"{count} {status}" for status, count in change.counts().items()))
    return 1 if change.left_out else 0


def _photographs(given: Path) -> list[Path]:
    from mrgpu.archive.listing import Listing
    from mrgpu.io.formats import is_photograph

    files = [each.path for each in Listing([given]) if each.named or is_photograph(each.file)]
    if not files:
        raise MrgpuError(f"no photographs in {given}")
    return files
