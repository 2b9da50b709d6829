"""The page of a validation. It holds no picture and no patient's ID, so it can be shared."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from mrgpu.core.signs import SIGNS
from mrgpu.evaluation.bootstrap import Figures, with_interval
from mrgpu.evaluation.validation.cases import LEVELS
from mrgpu.evaluation.validation.questions import MR, questions
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.grading.zones import RETINA

PAGE = "validation.html"


def write_page(metrics: Figures, path: Path) -> None:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    templates.globals.update(
        with_interval=with_interval,
        titles={name: question.title for name, question in questions().items()},
        sign_titles={name: sign.title for name, sign in SIGNS.items()},
        yes_or_no=(MR, *SIGNS),
        sign_of_whole=_whole_grades(),
        MR=MR,
    )
    levels = [level for level in reversed(LEVELS) if metrics[level]]
    page = templates.get_template(PAGE).render(m=metrics, levels=levels, every_level=LEVELS)
    path.write_text(page, encoding="utf-8", errors="replace")


def _whole_grades() -> dict[str, str]:
    """The sign of each grade that is above its lowest category exactly when that sign is found."""
    return {
        name: scale.sign
        for name, scale in SCALES.items()
        if name != scale.sign and scale.zone == RETINA and not scale.trait
    }
