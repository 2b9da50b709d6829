"""Templates to files. Each page holds its own styles, scripts and pictures."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mrgpu.core.files import replacing
from mrgpu.report import wording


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
_TEMPLATES.globals.update(static=_static, words=wording)


def write_html(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as partial:
        # File names need not be valid text.
        _TEMPLATES.get_template(template).stream(values).dump(str(partial), "utf-8", "replace")
