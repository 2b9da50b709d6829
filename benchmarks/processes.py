"""Time and memory of work that needs a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

_POLL = 0.01  # seconds


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    output: str


def run_python(*arguments: object, **environment: str) -> Usage:
    """Wall time, and the peak resident memory of the process together with its workers.

    The peak is sampled. The system's own figure would start from this large process's.
    """
    command = [sys.executable, *map(str, arguments)]
    # Some machines forbid Python its bytecode, which a usual install has. That costs seconds.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=log, env=environment)
        family: list[psutil.Process] = [process]
        listed = start
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                if time.perf_counter() - listed > 20 * _POLL:  # Listing workers is slow.
                    family, listed = [process, *process.children(True)], time.perf_counter()
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(_POLL)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{subprocess.list2cmdline(command)} failed:\n{output}")
    return Usage(seconds, peak / 1e9, output)
