"""Grade a run's eyes in the browser. Every decision is saved to the run at once."""

import argparse
import logging
import os
import signal
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

_LONGEST_NAME = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIR", help="the --out of `mrgpu screen`")
    parser.add_argument(
        "--grader",
        type=_name,
        metavar="NAME",
        help="who is grading; each grader's work is kept apart; default: your login name",
    )
    parser.add_argument(
        "--blind",
        action="store_true",
        help="hide the model's lesions, scores and order, and the other graders' work",
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    import getpass
    import webbrowser
    from threading import Thread

    from mrgpu.archive.ledger import open_ledger
    from mrgpu.archive.reader import open_run
    from mrgpu.core.parallel import limit_libraries
    from mrgpu.errors import LedgerError, MrgpuError
    from mrgpu.review.background import TableWriter
    from mrgpu.review.decision import ADJUDICATOR
    from mrgpu.review.decisions import Decisions
    from mrgpu.review.server import make_review_server

    grader = arguments.grader or getpass.getuser()
    if grader.endswith(ADJUDICATOR):
        raise MrgpuError(f"a grader's name cannot end in {ADJUDICATOR.strip()}")
    with suppress(LedgerError), open_ledger(arguments.out, brief=True):
        pass  # This brings an older ledger up to date, which makes reading it quick.
    with open_run(arguments.out, unfinished_ok=True) as opened:
        Decisions(arguments.out, opened.record).store.add([])  # Fail now if nothing can be saved.
    os.chdir(arguments.out)  # The working directory follows a folder that is renamed.
    limit_libraries()
    _quieten()
    sys.setswitchinterval(0.0005)  # Pages must not wait for the thread that writes the tables.
    for stop in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    with TableWriter(Path.cwd) as tables:
        server, address = make_review_server(Path.cwd, grader, arguments.blind, tables.ask)
        with suppress(KeyboardInterrupt):
            print(address, flush=True)
            print(
                f"Grading as {grader}{', blind' * arguments.blind}. Stop with Ctrl+C.", flush=True
            )
            if not arguments.no_browser:
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
        print("Writing the tables...", flush=True)
    if tables.is_behind:
        print(f"The decisions are saved. `mrgpu report {arguments.out}` writes the tables.")
    return int(tables.is_behind)


def _name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        raise argparse.ArgumentTypeError(f"expected 1 to {_LONGEST_NAME} letters, got {text!r}")
    return name


def _quieten() -> None:
    """The tables are written again and again, so each warning is given once. Requests are not
    logged, since they hold the token."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = record.getMessage() in given
        given.add(record.getMessage())
        return record.levelno >= logging.WARNING and not known

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    for handler in logging.getLogger().handlers:
        handler.addFilter(is_new)
