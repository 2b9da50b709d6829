"""Screening of fundus photographs for the signs of malarial retinopathy. Research software."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrgpu.core.finding import Finding, Lesion
    from mrgpu.errors import MrgpuError
    from mrgpu.eye.api import compare, grade, mosaic
    from mrgpu.eye.overlay import overlay
    from mrgpu.eye.registration.pair import register
    from mrgpu.knn import KnnVote
    from mrgpu.results.frames import open_results
    from mrgpu.screening.screener import Screener

__version__ = "0.2.0"
__all__ = [
    "Finding",
    "KnnVote",
    "Lesion",
    "MrgpuError",
    "Screener",
    "compare",
    "grade",
    "mosaic",
    "open_results",
    "overlay",
    "register",
]

# Loaded on first use, so that `mrgpu --help` does not wait for Numba or scikit-learn.
_HOMES = {
    "Finding": "core.finding",
    "KnnVote": "knn",
    "Lesion": "core.finding",
    "MrgpuError": "errors",
    "Screener": "screening.screener",
    "compare": "eye.api",
    "grade": "eye.api",
    "mosaic": "eye.api",
    "open_results": "results.frames",
    "overlay": "eye.overlay",
    "register": "eye.registration.pair",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrgpu' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mrgpu.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
