"""Joining one eye's photographs: simulated video frames, cut from the demo's photograph."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result
from benchmarks.workload import Workload
from mrgpu.core.samples import RETINA
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.layout import Atlas
from mrgpu.eye.registration.synthetic import write_video_frames


def measure(workload: Workload) -> Iterator[Result]:
    """A quarter, a half and all of the frames, to show how the time grows."""
    for count in (-(-workload.frame_count // share) for share in (4, 2, 1)):
        folder = Path(tempfile.mkdtemp(dir=workload.scratch))
        frames = map(Reading, write_video_frames(RETINA, count, folder))
        start = time.process_time()
        layout = Atlas(dict(enumerate(frames)), threads=1).layout()
        seconds = time.process_time() - start
        joined = f"CPU time on one thread; {len(layout.groups[0])} joined"
        yield Result(f"{count} simulated video frames", seconds, joined)
