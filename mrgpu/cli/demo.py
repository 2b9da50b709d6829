"""Screen a healthy photograph and a copy with simulated signs, and write their report."""

import argparse
from pathlib import Path

from mrgpu.cli import screen
from mrgpu.cli.arguments import add_screener_options, open_screener

_MANIFEST = """\
image,patient,eye
healthy.jpg,Demo: healthy eye,left
simulated-signs.png,Demo: SIMULATED signs,left
"""
_SEED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("mrgpu-demo"), metavar="DIR")
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.report.site import INDEX

    manifest = arguments.out / "demo-photographs" / "manifest.csv"
    if not manifest.exists():
        _write_photographs(manifest, arguments)
    screen.configure(parser := argparse.ArgumentParser())
    options = [f"--out={arguments.out}", f"--manifest={manifest}", "--maps"]
    status = screen.run(parser.parse_args(options, arguments))
    print("One eye is healthy. The other is the same photograph with simulated signs.")
    print(f"Report: {(arguments.out / INDEX).absolute().as_uri()}")
    return status


def _write_photographs(manifest: Path, arguments: argparse.Namespace) -> None:
    import shutil

    import cv2
    import numpy as np
    from PIL import Image

    from mrgpu.fusion import SIGNS
    from mrgpu.retina.landmarks import find_landmarks
    from mrgpu.samples import RETINA
    from mrgpu.simulation import Scene, simulate

    pipeline = open_screener(
        argparse.Namespace(**{**vars(arguments), "device": "cpu"})
    ).batch_pipeline
    retina = pipeline.read(RETINA)
    vessels = (retina.backend.download(retina.probability("vessels")) > 0.5).astype(np.uint8)
    landmarks = retina.shared(find_landmarks)
    scene = Scene(retina.view, vessels, landmarks.disc, landmarks.fovea)
    pixels = simulate(scene, SIGNS, np.random.default_rng(_SEED)).pixels
    manifest.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(RETINA, manifest.with_name("healthy.jpg"))
    Image.fromarray(cv2.copyTo(pixels, retina.view.mask)).save(
        manifest.with_name("simulated-signs.png"), compress_level=1
    )
    manifest.write_text(_MANIFEST, encoding="utf-8")
