"""The examples and links in the README and the manual."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from mrgpu.cli import make_parser
from mrgpu.core.samples import RETINA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def found(pattern):
    return [
        pytest.param(page, match, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, match in enumerate(re.findall(pattern, page.read_text("utf-8"), re.MULTILINE))
    ]


@pytest.mark.parametrize(("page", "code"), found(r"^```python\n((?s:.*?))^```"))
def test_python_examples_run(page, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RETINA, "fundus.jpg")
    shutil.copy(RETINA, "fixed.jpg")
    Image.open(RETINA).rotate(8).save("moving.jpg")
    exec(compile(code, page, "exec"), {})


@pytest.mark.parametrize(("page", "line"), found(r"^mrgpu ([a-z]+(?: [^\n]*)?--[^\n]*)$"))
def test_commands_are_accepted(page, line):
    assert callable(make_parser().parse_args(shlex.split(line, comments=True)).run)


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
