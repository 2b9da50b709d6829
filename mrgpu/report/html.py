"""Templates to pages. Each holds its own styles and scripts."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mrgpu.core.files import replacing
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.grading.zones import FOVEA_RADIUS_DD, QUADRANTS
from mrgpu.report import wording
from mrgpu.report.case import visits_of


@cache
def _static(name: str) -> Markup:
    return Markup((files("mrgpu.report") / "static" / name).read_text(encoding="utf-8"))


_TEMPLATES = Environment(
    loader=PackageLoader("mrgpu.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.globals.update(static=_static, words=wording, signs=SIGNS, scales=SCALES)
_TEMPLATES.globals.update(quadrants=QUADRANTS, fovea_radius=FOVEA_RADIUS_DD, served=None)
_TEMPLATES.globals.update(visits_of=visits_of)


def render_html(template: str, **values: Any) -> bytes:
    """A page for the review server, which passes its `Served` settings as `served`."""
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def write_html(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as partial:
        # File names need not be valid text.
        _TEMPLATES.get_template(template).stream(values).dump(str(partial), "utf-8", "replace")
