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
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Exits 1 if some photograph had to be left out."""
    from PIL import Image

    from mrgpu.core.identity import Entry, Identity
    from mrgpu.eye.change.compare import compare_eyes
    from mrgpu.eye.change.picture import draw_change
    from mrgpu.eye.grading.assessment import assess_eye
    from mrgpu.eye.registration.layout import lay_out
    from mrgpu.results import codebook, rows
    from mrgpu.results.tables import open_table

    summary, lesions, picture = outputs = [arguments.out / name for name in _OUTPUTS]
    for path in outputs:
        if path.exists():
            raise MrgpuError(f"{path} already exists: choose another --out")
    visits = [(given, _photographs(given)) for given in (arguments.before, arguments.after)]
    screener = open_screener(arguments)
    degrees, threads = arguments.field_degrees, screener.threads
    rule = screener.model.rules[arguments.method][arguments.operating_point]
    eyes = []
    for given, files in visits:
        found = zip(files, screener.analyze_many(files), strict=True)
        entries = [Entry(file, Identity(visit=given.name), finding) for file, finding in found]
        eyes.append(assess_eye(entries, lay_out(entries, degrees, threads), rule))
    change = compare_eyes(eyes[0], eyes[1], degrees, threads)
    if change.reason:
        raise MrgpuError(change.reason)
    arguments.out.mkdir(parents=True, exist_ok=True)
    with open_table(summary, codebook.names("changes")) as table:
        table.write([rows.change_row(change)])
    with open_table(lesions, codebook.names("lesion_changes")) as table:
        table.write(rows.lesion_change_rows(change))
    Image.fromarray(draw_change(change, degrees)).save(picture, quality=92)
    for each in change.left_out:
        logging.getLogger(__name__).warning("left out %s: %s", each.path, each.reason)
    print(", ".join(f"{count} {status}" for status, count in change.counts().items()))
    return 1 if change.left_out else 0


def _photographs(given: Path) -> list[Path]:
    from mrgpu.archive.listing import Listing, is_photograph
    from mrgpu.eye.registration.layout import check_count

    files = [each.path for each in Listing([given]) if each.named or is_photograph(each.file)]
    if not files:
        raise MrgpuError(f"no photographs in {given}")
    check_count(len(files))
    return files
