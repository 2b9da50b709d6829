"""Findings made by hand. A disc is 100 px across, and a field 800."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mrgpu.core.finding import Finding, Lesion
from mrgpu.core.identity import Entry, Identity
from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.eye.warp import Warp
from mrgpu.signs.fusion import decide

RULE = Rule(dict.fromkeys(SIGNS, 0.5))


def circle(x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return tuple(zip(x + radius * np.cos(angles), y + radius * np.sin(angles), strict=True))


def spot(x, y, radius=10, kind="hemorrhage", trait="", odds=None):
    area = round(np.pi * radius**2)
    return Lesion(
        kind, x, y, area, 1.0, trait, "#801010", None, circle(x, y, radius), odds or area / 200
    )


def entry(lesions=(), name="a.jpg", eye="right", **fields):
    """A right eye. A sign is found where its lesions' odds, by default 1 for 200 px, pass 1."""
    odds = {s: sum(each.odds for each in lesions if each.kind == s) for s in SIGNS}
    signs = tuple(sign for sign in SIGNS if odds[sign] > 1)
    usual = {
        "result": "signs_found" if signs else "no_signs",
        "signs": signs,
        "mr_score": 0.5 * bool(signs),
        "scores": {sign: odds[sign] / (odds[sign] + 1) for sign in SIGNS},
        **{"disc_x": 650.0, "disc_y": 400.0, "fovea_x": 400.0, "fovea_y": 400.0},
        "disc_diameter_px": 100.0,
        "lesions": tuple(lesions),
        "field_outline": circle(400, 400, 400),
    }
    return Entry(Path(name), Identity("p", eye, "1"), Finding(name, "ok", **usual | fields))


def ungradable(name="bad.jpg", eye="right"):
    return Entry(Path(name), Identity("p", eye, "1"), Finding(name, "ungradable", "too dark"))


def shift(x, y=0.0, zoom=1.0):
    return Warp(weights=((x, y), (zoom, 0.0), (0.0, zoom)))


def decided(lesions=(), name="a.jpg", rule=RULE, **fields):
    """As `entry`, with the result and the counted lesions that screening would give."""
    made = entry(lesions, name, **fields)
    return replace(made, finding=decide(made.finding, rule))
