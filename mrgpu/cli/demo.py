"""Screen a healthy photograph and a copy with simulated signs, and write their report."""

import argparse
import shutil
from pathlib import Path

from mrgpu.cli import screen
from mrgpu.cli.arguments import add_screener_options, open_screener
from mrgpu.core.samples import RETINA

_HEALTHY, _SIMULATED = "healthy.jpg", "simulated-signs.png"
_MANIFEST = f"""\
image,patient,eye
{_HEALTHY},Demo: healthy eye,left
{_SIMULATED},Demo: SIMULATED signs,left
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("mrgpu-demo"), metavar="DIR")
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    manifest = arguments.out / "demo-photographs" / "manifest.csv"
    if not manifest.exists():
        _simulate(manifest.with_name(_SIMULATED), arguments)
        shutil.copyfile(RETINA, manifest.with_name(_HEALTHY))
        manifest.write_text(_MANIFEST, encoding="utf-8")
    screen.configure(parser := argparse.ArgumentParser())
    options = [f"--out={arguments.out}", f"--manifest={manifest}", "--maps"]
    status = screen.run(parser.parse_args(options, arguments))
    print("One eye is healthy. The other is the same photograph with simulated signs.")
    return status


def _simulate(path: Path, arguments: argparse.Namespace) -> None:
    """All three signs, without the changes of camera that training adds."""
    import numpy as np
    from PIL import Image

    from mrgpu.simulation import Scene
    from mrgpu.simulation.blots import paint_separate_blots
    from mrgpu.simulation.branches import Tracer
    from mrgpu.simulation.canvas import Canvas
    from mrgpu.simulation.discoloration import paint_discoloration
    from mrgpu.simulation.whitening import paint_whitening

    screener = open_screener(argparse.Namespace(**{**vars(arguments), "device": "cpu"}))
    retina = screener.batch_pipeline.read(RETINA)
    canvas = Canvas(Scene.of(retina), np.random.default_rng(8))
    paint_whitening(canvas)
    paint_discoloration(canvas, Tracer(canvas))
    paint_separate_blots(canvas, count=9, white_centered=6)
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = canvas.finish().pixels * retina.view.mask[..., None]
    Image.fromarray(pixels).save(path, compress_level=1)
