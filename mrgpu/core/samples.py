"""A photograph that needs no download."""

from importlib.resources import files
from pathlib import Path

RETINA = Path(str(files("skimage") / "data" / "retina.jpg"))
"""A healthy left eye by Mikael Häggström (CC0), bundled with scikit-image."""
