"""A cheap stand-in for screening one photograph, so that the machinery of a run can be tested.

A "photograph" is a text file. Its finding follows from its text, and a few words make it misbehave.
What follows a "|" is like a header, and no part of the picture.
As a program: python -m tests.archive.stand_in FOLDER OUT [SCHEDULER]
"""

import csv
import hashlib
import logging
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrgpu import __version__
from mrgpu.archive import work
from mrgpu.core.finding import Finding, Lesion
from mrgpu.core.record import Rule, RunRecord
from mrgpu.errors import MrgpuError

RECORD = RunRecord(
    started="2025-01-01T00:00:00+00:00",
    versions={"mrgpu": __version__},
    model_sha256="0" * 64,
    trained_on={"hemorrhage": "Nothing: this is a stand-in."},
    credit=(),
    settings={"method": "default", "operating_point": "specific", "field_degrees": None},
    device="",
    thresholds={"hemorrhage": 0.5, "mr": 0.5},
    rules={"specific": Rule({"hemorrhage": 0.5}), "sensitive": Rule({"hemorrhage": 0.1})},
)
SICK, CLEAR = "sick 1", "clear 8"
"""Texts whose findings have six hemorrhages, and none."""


def circle(x, y, radius, corners):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points = np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])
    return tuple(map(tuple, points.round(1).tolist()))


def finding_of(text):
    rng = random.Random(text)
    centers = [(rng.randint(300, 900), rng.randint(300, 900)) for _ in range(rng.randint(0, 6))]
    score = len(centers) / 7
    return Finding(
        "",
        "ok",
        result="signs_found" if score > 0.5 else "no_signs",
        signs=("hemorrhage",) if score > 0.5 else (),
        mr_score=score,
        scores={"hemorrhage": score},
        disc_x=200.0,
        disc_y=600.0,
        fovea_x=600.0,
        fovea_y=600.0,
        disc_diameter_px=160.0,
        laterality="right" if "right" in text else "left",
        lesions=tuple(
            Lesion("hemorrhage", x, y, 300, 0.9, outline=circle(x, y, 10, 12)) for x, y in centers
        ),
        field_outline=circle(600, 600, 590, 32),
    )


class StandIn(work.Examiner):
    def examine(self, job):
        file = job.file
        try:
            text = file.read_text(encoding="latin-1").partition("|")[0]
        except OSError as error:
            return work.Examined(Finding("", "error", error.strerror), "", "cpu")
        match text.split()[:2]:
            case []:
                return work.Examined(Finding("", "error", "empty"), "", "cpu")
            case ["blurred", *_]:
                return work.Examined(Finding("", "ungradable", "blurred"), "", "cpu")
            case ["slow", *_]:
                time.sleep(0.15)
            case ["crash"]:
                os._exit(9)
            case ["stop"]:
                raise MrgpuError("unplugged")
            case ["raise"]:
                raise ZeroDivisionError("oops")
            case ["out-of-memory-once" | "crash-once" as mishap, marker]:
                if not (marker := file.with_name(marker)).exists():
                    marker.touch()
                    if mishap == "crash-once":
                        os._exit(9)
                    raise MemoryError
            case ["delete", other]:
                file.with_name(other).unlink(missing_ok=True)
            case ["grow"]:
                file.write_text("grown")
        finding = replace(finding_of(text), disc_diameter_px=8000 / (job.field_degrees or 50))
        pictures = f"maps/{file.name}" if self.pictures_in else ""
        picture = hashlib.sha256(f"{text} at {job.field_degrees}".encode()).hexdigest()
        return work.Examined(finding, pictures, "cpu", picture)


class Whereabouts(work.Examiner):
    def __call__(self, _):
        time.sleep(0.2)
        return self.device, os.getpid()


class InProcess(ThreadPoolExecutor):
    """A pool that costs no start-up."""

    death = ChildProcessError

    def __init__(self):
        super().__init__(1)

    def threads(self):
        return 1

    def rest(self):
        pass


def screen(
    inputs,
    out,
    pool=None,
    *,
    manifest=None,
    pattern=None,
    columns=None,
    keep=(),
    maps=False,
    record=None,
    **options,
):
    from mrgpu.archive.listing import Listing
    from mrgpu.archive.run import screen_archive
    from mrgpu.report.selection import Wanted

    listing = Listing(
        inputs if isinstance(inputs, list) else [inputs], manifest, pattern, columns, keep
    )
    examiner = StandIn(None, "cpu", replace(RECORD, **record or {}), out if maps else None)
    with InProcess() as own:
        return screen_archive(listing, examiner, pool or own, out, Wanted(0), 1, **options)


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="latin-1")
    return folder


def rows(out, table="images"):
    with (out / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def columns(out, table, *names):
    return [tuple(row[name] for name in names) for row in rows(out, table)]


def screen_manifest(folder, out, *lines, **options):
    write_files(folder, {"m.csv": "\n".join(["image,patient,eye,visit", *lines])})
    return screen([], out, manifest=folder / "m.csv", **options)


def by_name(out):
    return {Path(row["path"]).name: row for row in rows(out)}


def tables(out):
    return {path.name: path.read_bytes() for path in out.glob("*.csv")}


def main(folder, out, scheduler=None):
    from mrgpu.archive.cluster import cluster_pool
    from mrgpu.archive.local import local_pool

    logging.getLogger("mrgpu").setLevel(logging.ERROR)
    try:
        with cluster_pool(scheduler) if scheduler else local_pool(["cpu"], 2) as pool:
            print(screen(Path(folder), Path(out), pool))
    except (MrgpuError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    from tests.archive import stand_in  # Workers must find the class under its real name.

    stand_in.main(*sys.argv[1:])
