"""Screening of fundus photographs for the signs of malarial retinopathy. Research software."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrgpu.errors import MrgpuError
    from mrgpu.eye.registration import register
    from mrgpu.finding import Finding, Lesion
    from mrgpu.knn import KnnVote
    from mrgpu.screener import Screener

__version__ = "0.1.0"
__all__ = ["Finding", "KnnVote", "Lesion", "MrgpuError", "Screener", "register"]

# Loaded on first use, so that `mrgpu --help` does not wait for Numba or scikit-learn.
_HOMES = {
    "Finding": "finding",
    "KnnVote": "knn",
    "Lesion": "finding",
    "MrgpuError": "errors",
    "Screener": "screener",
    "register": "eye.registration",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrgpu' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mrgpu.{_HOMES[name]}"), name)
