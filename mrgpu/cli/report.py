"""Write more pages of a finished run's report, or take in a grader's decisions."""

import argparse
from pathlib import Path

from mrgpu.cli.arguments import add_rule_options, add_threads_option, positive

_PAGES = 1000  # Each is about 300 kB a photograph, so a whole archive's are written only if asked.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIR", help="the --out of `mrgpu screen`")
    many = parser.add_mutually_exclusive_group()
    many.add_argument(
        "--pages",
        type=positive,
        metavar="N",
        help=f"draw the N most suspicious eyes; default: {_PAGES}, without --eye or --decisions",
    )
    many.add_argument("--all", action="store_true", help="draw every eye")
    parser.add_argument(
        "--eye",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="draw the eyes of this patient, this photograph, or this key in the list",
    )
    parser.add_argument(
        "--decisions",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="PATH",
        help="take in these exported files, or the decisions of the run in this folder",
    )
    add_rule_options(parser)
    add_threads_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.archive.ledger import open_ledger
    from mrgpu.archive.publish import publish
    from mrgpu.archive.reader import Run
    from mrgpu.archive.rules import decide_again
    from mrgpu.core.parallel import limit_libraries
    from mrgpu.report.selection import Wanted
    from mrgpu.report.site import INDEX
    from mrgpu.review.carry import take_in
    from mrgpu.review.labels import MANIFEST
    from mrgpu.screening.device import thread_budget

    out = arguments.out
    pages = arguments.pages or (0 if arguments.eye or arguments.decisions else _PAGES)
    wanted = Wanted(None if arguments.all else pages, tuple(arguments.eye))
    limit_libraries()
    with open_ledger(out) as ledger:
        decide_again(ledger, arguments.operating_point, arguments.threshold)
        if arguments.decisions:
            print(take_in(Run(ledger), arguments.decisions))
        published = publish(ledger, wanted, thread_budget(arguments.threads))
    if arguments.decisions and (out / MANIFEST).exists():
        print(f"Labels for `mrgpu train`: {out / MANIFEST}")
    print(f"Report: {(out / INDEX).absolute().as_uri()}")
    return 1 if published.gone else 0
