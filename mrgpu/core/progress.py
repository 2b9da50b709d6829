"""Showing how far a run has come: a bar on a terminal, and plain lines in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

_log = logging.getLogger(__name__)
_LOG_SECONDS = 30


def show_log() -> None:
    """Send mrgpu's log to the terminal, from the command's own process or from a worker."""
    logging.basicConfig(format="mrgpu: %(message)s")
    for package in ("mrgpu", "mrgpu_kernels"):
        logging.getLogger(package).setLevel(logging.INFO)


def with_progress[Item](
    items: Iterable[Item], total: int, unit: str, step: str = ""
) -> Iterator[Item]:
    """The bar of one `step` among many is wiped when it is done."""
    from tqdm import tqdm

    if total and sys.stderr.isatty():
        yield from tqdm(items, step, total, leave=not step, unit=unit, smoothing=0.02)
        return
    started = logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - logged >= _LOG_SECONDS or done == total:
            rate = done / max(now - started, 1e-3)
            left = tqdm.format_interval((total - done) / rate)
            count = f"{step}: {done}" if step else done
            _log.info("%s of %d %ss, %.2f a second, %s left", count, total, unit, rate, left)
            logged = now
