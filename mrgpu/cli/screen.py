"""Screen files or folders of photographs. Repeat the command to resume or to add new files."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from mrgpu.cli.arguments import (
    add_column_option,
    add_screener_options,
    add_threshold_option,
    make_examiner,
)
from mrgpu.report.selection import PAGES, Wanted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help="a file or folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--manifest",
        type=Path,
        metavar="TABLE",
        help="CSV or .xlsx with the column image and, if known, patient, eye, visit and camera",
    )
    add_column_option(parser)
    parser.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="carry these columns of the manifest into the tables",
    )
    parser.add_argument(
        "--pattern", help="where paths name these, as in '{patient}/{visit}/*_{eye}'"
    )
    parser.add_argument(
        "--visit-order",
        nargs="+",
        metavar="VISIT",
        help="the order in time of visits that have names, as in admission discharge",
    )
    parser.add_argument(
        "--inverted",
        action=argparse.BooleanOptionalAction,
        help="the pictures are turned by 180 degrees, as through an indirect lens",
    )
    parser.add_argument(
        "--key-file",
        type=Path,
        metavar="PATH",
        help="the secret that turns DICOM patient IDs into pseudonyms; default: this user's own",
    )
    parser.add_argument(
        "--decisions-from",
        type=Path,
        metavar="DIR",
        help="take over the graders' decisions from this earlier run of the photographs",
    )
    parser.add_argument(
        "--maps", action="store_true", help="also write likelihood maps, overlays and splats"
    )
    parser.add_argument("--parquet", action="store_true", help="also write the tables as Parquet")
    parser.add_argument(
        "--pages",
        type=_count,
        default=PAGES,
        metavar="N",
        help="draw the N most suspicious eyes in the report; default: %(default)s",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="screen on this Dask cluster")
    add_screener_options(parser)
    add_threshold_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.archive.cluster import cluster_pool
    from mrgpu.archive.listing import Listing
    from mrgpu.archive.local import local_pool
    from mrgpu.archive.rules import with_rule
    from mrgpu.archive.run import screen_archive
    from mrgpu.archive.visits import parse_order
    from mrgpu.screening.device import worker_devices

    out, device, scheduler = arguments.out, arguments.device, arguments.scheduler
    listing = Listing(
        arguments.inputs, arguments.manifest, arguments.pattern, arguments.column, arguments.keep
    )
    examiner, threads = make_examiner(arguments)
    examiner = replace(
        examiner,
        record=with_rule(examiner.record, arguments.operating_point, arguments.threshold),
        pictures_in=out.absolute() if arguments.maps else None,
    )
    workers = cluster_pool(scheduler) if scheduler else local_pool(worker_devices(device), threads)
    try:
        with workers as pool:
            summary = screen_archive(
                listing,
                examiner,
                pool,
                out,
                Wanted(arguments.pages),
                threads,
                parquet=arguments.parquet,
                key_file=arguments.key_file,
                decisions_from=arguments.decisions_from,
                inverted=arguments.inverted,
                visit_order=arguments.visit_order and parse_order(arguments.visit_order),
            )
    except KeyboardInterrupt:
        logging.getLogger(__name__).warning("interrupted: repeat the command to go on")
        raise
    print(summary)
    return 1 if summary.counts["error"] else 0


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, got {text!r}")
    return int(text)
