"""Prints the quality figures of docs/eyes.md: `python -m tests.retina.measure_quality DATA`."""

import csv
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import UngradableError
from mrgpu.retina.frame import read_view
from mrgpu.retina.quality import check_quality


class OnHost:
    """All that the check may use of a `Retina`: no device, and no network."""

    def __init__(self, view):
        self.view = view
        self.shared = cache(lambda compute: compute(self))


def reason_for(file, degrees=None):
    try:
        check_quality(OnHost(read_view(file, degrees)))
    except UngradableError as error:
        return str(error)
    return ""


def groups(name, row):
    if name != "deepdrid":
        return [name]
    if int(row["patient"]) % 4 != 2:  # The limits were set on the others.
        return []
    return [f"deepdrid {key} {row[key]}" for key in ("clarity", "good_quality", "dr_grade")]


if __name__ == "__main__":
    limit_libraries()
    refused = defaultdict(list)
    for index in sorted(Path(sys.argv[1]).glob("*/index.csv")):
        name = index.parent.name
        for row in csv.DictReader(index.read_text().splitlines()):
            if own := groups(name, row):
                reason = reason_for(index.parent / row["image"], 130 if "infant" in name else None)
                for group in own:
                    refused[group].append(bool(reason))
    for group, each in sorted(refused.items()):
        print(f"{group}: {sum(each)} of {len(each)} refused, {np.mean(each):.1%}")
