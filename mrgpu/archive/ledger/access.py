"""Keeping two runs out of one folder, and explaining what stands in a ledger's way."""

import errno
import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mrgpu.errors import LedgerError, RunBusyError

_log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 600  # for a review server to write the tables of the largest run
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)


@contextmanager
def locked(path: Path, brief: bool) -> Iterator[None]:
    """Others wait for a `brief` holder, which itself waits for nobody. They give up on a run."""
    from filelock import FileLock, Timeout

    queue = FileLock(path.with_suffix(".queue.lock"))
    with ExitStack() as held:
        try:
            with ExitStack() as queueing:
                try:
                    (held if brief else queueing).enter_context(queue.acquire(0 if brief else 1))
                except Timeout:
                    if brief:
                        raise
                    _log.info("waiting for `mrgpu review` to write the tables")
                    queueing.enter_context(queue.acquire(_PATIENCE_SECONDS))
                held.enter_context(FileLock(path.with_suffix(".lock"), timeout=0))
        except Timeout as error:
            raise RunBusyError(f"another mrgpu run is using {path.parent}") from error
        except NotImplementedError as error:
            raise _without_locks(path) from error
        except OSError as error:
            if error.errno in _NO_LOCKS:
                raise _without_locks(path) from error
            raise LedgerError(f"cannot write in {path.parent}: {error.strerror}") from error
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise _obstacle(path, error) from error
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise LedgerError(
            f"{path} is damaged ({error}): restore it from a backup, or choose another --out"
        ) from error


def _obstacle(path: Path, error: sqlite3.OperationalError) -> LedgerError:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_IOERR") and name.endswith("LOCK"):
        return _without_locks(path)
    if "locked" in str(error):
        return LedgerError(
            f"{path} is locked by another program, such as a database viewer or a backup. Close "
            "that program and repeat the command: finished photographs are kept. If there is none, "
            "the drive does not support file locks: keep the results on a local disk"
        )
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return LedgerError(f"cannot open {path} ({error}): check the folder's permissions")
    return LedgerError(
        f"cannot update {path} ({error}). If the disk is full, make room and repeat the "
        "command: finished photographs are kept"
    )


def _without_locks(path: Path) -> LedgerError:
    return LedgerError(
        f"the drive that holds {path.parent} does not support file locks, which protect the "
        "results: keep them on a local disk, and copy them afterward"
    )
