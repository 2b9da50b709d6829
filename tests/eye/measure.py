"""Prints the figures of docs/eyes.md: `python -m tests.eye.measure DATA [PART...]`."""

import csv
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from mrgpu import Screener, register
from mrgpu.core.parallel import limit_libraries
from mrgpu.core.samples import RETINA
from mrgpu.eye.change.compare import compare_eyes
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.layout import Atlas
from mrgpu.eye.registration.mosaic import blend
from mrgpu.eye.registration.pair import RegistrationError
from mrgpu.eye.registration.pairing import try_match
from mrgpu.eye.registration.sketch import make_sketch
from mrgpu.eye.registration.synthetic import write_video_frames
from mrgpu.retina.frame import read_view
from tests.eye import fields as cut
from tests.eye.findings import RULE, entry, spot
from tests.retina.measure_quality import reason_for


def spread(data, folder, count):
    files = sorted((data / folder / "images").iterdir())
    return [files[i] for i in np.linspace(0, len(files) - 1, count).astype(int)]


def pairs(data, folder):
    files = [*spread(data, "idrid-lesions", 6), *spread(data, "hrf", 4), *spread(data, "chase", 2)]
    sources = [read_view(file, 76).pixels for file in files]
    for overlap, blur, noise in ((0.6, 0, 2), (0.25, 0, 2), (0.25, 2, 4)):
        rng, means, times = np.random.default_rng(blur), [], []
        for source in sources:
            two = cut.cut_pair(source, overlap, rng)
            saved = cut.save(
                folder,
                [two[0].photograph(source, rng), two[1].photograph(source, rng, blur, noise)],
            )
            start = time.process_time()
            try:
                warp = register(*saved)
            except RegistrationError:
                continue
            times.append(time.process_time() - start)
            means.append([cut.errors(warp, *two, only).mean() for only in (True, False)])
        print(
            f"overlap {overlap}, blur {blur}: {len(means)} of {len(sources)} registered; mean "
            f"error in the overlap and over the field {np.mean(means, 0).round(2)}, worst pair "
            f"{np.max(means, 0).round(2)}; median {np.median(times):.2f} CPU-s"
        )


def strangers(data, _folder):
    files = [*spread(data, "idrid-grades", 16), *spread(data, "hrf", 8), *spread(data, "chase", 6)]
    pairs = list(combinations([make_sketch(read_view(file)) for file in files], 2))
    print(f"{sum(bool(try_match(*pair)) for pair in pairs)} matches in {len(pairs)} pairs")


def two_fields(data, _folder):
    matched = []
    eyes = sorted({file.name[:-5] for file in (data / "deepdrid/images").iterdir()})[::8]
    for eye in eyes:
        files = [data / f"deepdrid/images/{eye}{field}.jpg" for field in (1, 2)]
        if not any(map(reason_for, files)):
            matched.append(bool(try_match(*(make_sketch(read_view(file)) for file in files))))
    print(f"{sum(matched)} of {len(matched)} gradable pairs registered")


def video(_data, folder):
    for count in (38, 75, 150):
        readings = dict(enumerate(map(Reading, write_video_frames(RETINA, count, folder))))
        start = time.process_time()
        placed = Atlas(readings, 1).layout().groups[0]
        print(f"{len(placed)} of {count} frames placed in {time.process_time() - start:.1f} CPU-s")


def follow_ups(data, _folder):
    screener, eyes, outcomes = Screener(device="cpu", threads=1), defaultdict(list), Counter()
    for row in csv.DictReader((data / "grape/index.csv").read_text().splitlines()):
        eyes[row["patient"], row["eye"]].append(data / "grape" / row["image"])
    for files in [files for files in eyes.values() if len(files) == 2][:60]:
        change = compare_eyes(*(cut.screen_eye(screener, [file]) for file in files))
        changed = change.counts()["new"] or change.counts()["resolved"]
        outcomes["not compared" if change.reason else "changed" if changed else "unchanged"] += 1
    print(dict(outcomes))


def fourteen(data, folder):
    rng, source = np.random.default_rng(0), read_view(data / "hrf/images/01_h.jpg", 76).pixels
    ring = [*cut.cut_ring(source, 4, rng, 0.3), *cut.cut_ring(source, 10, rng, 0.24)]
    readings = [
        Reading(file) for file in cut.save(folder, [f.photograph(source, rng) for f in ring])
    ]
    start = time.process_time()
    placed = dict(Atlas(dict(enumerate(readings)), 1).layout().groups[0])
    middle = time.process_time()
    blend([readings[number].view() for number in placed], list(placed.values()), 6000)
    end = time.process_time()
    print(f"{len(placed)} placed in {middle - start:.1f} CPU-s, blended in {end - middle:.1f}")
    one = [entry([spot(300, 300), spot(500, 300), spot(400, 280, 20, "whitening")])]
    for _ in range(500):
        assess_eye(one, None, RULE)
    print(f"an eye of one photograph: {(time.process_time() - end) * 2:.1f} CPU-ms")


def counts(data, folder):
    screener = Screener(device="cpu", threads=1)
    for number, count in enumerate((8, 20, 40), 1):
        rng = np.random.default_rng(number)
        view = read_view(data / f"hrf/images/0{number}_h.jpg")
        source, mask = cut.with_blots(view, count, rng)
        ring = cut.cut_ring(source, 4, rng, 0.38)
        files = cut.save(folder, [field.photograph(source, rng) for field in ring])
        eye = cut.screen_eye(screener, files)
        sightings = sum(len(x.sightings) for x in eye.charts[0].lesions if x.kind == "hemorrhage")
        main = eye.charts[0].fields[0]
        found = [(x.x, x.y) for x in eye.charts[0].lesions if x.kind == "hemorrhage"]
        x, y = np.rint(ring[main.photograph].to_source(found)).astype(int).T
        clear = [field.photograph(view.pixels, rng) for field in ring[:1]]
        healed = compare_eyes(eye, cut.screen_eye(screener, cut.save(folder / "later", clear)))
        print(
            f"{cut.blots_shown(mask, ring)} blots: counted {eye.grades['hemorrhages'].value} "
            f"from {sightings} sightings, {mask[y, x].sum()} of them on a blot; with the "
            f"{cut.blots_shown(mask, ring[:1])} blots of one field gone:",
            healed.counts("hemorrhage"),
        )


def unchanged(data, folder):
    screener = Screener(device="cpu", threads=1)
    for number, file in enumerate(spread(data, "idrid-lesions", 6)):
        rng, source = np.random.default_rng(number), read_view(file, 76).pixels
        two = cut.cut_ring(source, 2, rng, 0.42)
        files = cut.save(folder, [f.photograph(source, rng, blur) for blur, f in enumerate(two)])
        change = compare_eyes(*(cut.screen_eye(screener, [each]) for each in files))
        once = sum(
            each.status == "persisting" and None in (each.area_before_da, each.area_after_da)
            for each in change.lesions
        )
        print(file.name, change.reason or change.counts(), f"{once} persisting outlined once")


if __name__ == "__main__":
    limit_libraries()
    every = (pairs, strangers, two_fields, fourteen, video, counts, unchanged, follow_ups)
    parts = {part.__name__: part for part in every}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or parts:
            parts[name](Path(sys.argv[1]), Path(scratch))
