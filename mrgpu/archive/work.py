"""What a worker does with one photograph, on this machine or on a cluster."""

import hashlib
import platform
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import PIL.Image

from mrgpu import __version__
from mrgpu.archive.files import stamp_of
from mrgpu.archive.ledger.findings import Job, Outcome
from mrgpu.archive.ledger.packing import pack
from mrgpu.core.files import digest_of
from mrgpu.core.finding import Finding
from mrgpu.core.parallel import limit_libraries
from mrgpu.core.record import RunRecord
from mrgpu.errors import MrgpuError
from mrgpu.model.store import DEFAULT_MODEL, load_model
from mrgpu.screening.gpus import library_versions

if TYPE_CHECKING:
    from mrgpu.screening.pipeline import Examination
    from mrgpu.screening.screener import Screener

_opening = threading.Lock()


class Examined(NamedTuple):
    """`pictures` is the folder of what was drawn, `device` the one that really did the work, and
    `picture` a digest of the pixels."""

    finding: Finding
    pictures: str
    device: str
    picture: str = ""


@dataclass(frozen=True)
class Examiner:
    """All that a worker needs to be sent. With `pictures_in`, it also draws under that folder."""

    model: Path | None
    device: str
    record: RunRecord
    pictures_in: Path | None = None

    def on(self, device: str) -> "Examiner":
        return replace(self, device=device)

    def __call__(self, job: Job) -> Outcome:
        before = stamp_of(file := job.file)
        finding, pictures, device, picture = self.examine(job)
        if finding.status == "error":
            return Outcome("error", finding.reason)
        try:
            digest = digest_of(file)
        except OSError as error:
            return Outcome("error", error.strerror or str(error))
        if stamp_of(file) != before:
            return Outcome("error", "the file changed while it was being read")
        packed = pack(replace(finding, path=""))
        side = finding.laterality
        return Outcome(finding.status, "", packed, digest, pictures, device, side, picture)

    def examine(self, job: Job) -> Examined:
        from mrgpu.eye.grading.macula import decide_photograph
        from mrgpu.screening.screener import analyze

        record, file = self.record, job.file
        with _opening:
            screener = _open_screener(
                self.model,
                self.device,
                record.versions["mrgpu"],
                record.model_sha256,
                **record.settings,
            )
            pipeline = screener.batch_pipeline
        finding, examination = analyze(pipeline, file, False, job.field_degrees)
        if record.own_thresholds:
            finding = decide_photograph(finding, record.rule)
        if not examination:
            return Examined(finding, "", pipeline.backend.name)
        retina, out = examination.retina, self.pictures_in
        pictures = _write_pictures(examination, finding, file, out) if out else ""
        # Two exposures differ everywhere, so a sample of the rows tells them apart.
        picture = hashlib.sha256(retina.view.pixels[::4].tobytes()).hexdigest()
        return Examined(finding, pictures, retina.backend.name, picture)


def record_of(model: Path | None, settings: Mapping[str, Any]) -> RunRecord:
    """The record of a run that begins now, with `settings` as `Screener` takes them.

    Its devices are filled in as they report. No numerical library is loaded for it, since the
    process that only directs the workers must stay small.
    """
    loaded = load_model(model)
    provenance, rules = loaded.provenance, loaded.rules[settings["method"]]
    rule = rules[settings["operating_point"]]
    installed = library_versions()
    opencv = installed.get("opencv-python-headless") or installed.get("opencv-python", "")
    versions = {
        "mrgpu": __version__,
        "python": platform.python_version(),
        **{name: installed.get(name, "") for name in ("numpy", "numba", "onnxruntime")},
        "cv2": opencv,
        "PIL": PIL.__version__,
    }
    return RunRecord(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=versions,
        model_sha256=_model_digest(model),
        trained_on=provenance.trained_on,
        credit=provenance.credit,
        settings=dict(settings),
        device="",
        thresholds={**rule.thresholds, "mr": 0.5},
        weights=rule.weights,
        rules=rules,
    )


def _model_digest(model: Path | None) -> str:
    return digest_of(model or DEFAULT_MODEL)


@lru_cache(maxsize=1)
def _open_screener(
    model: Path | None, device: str, version: str, digest: str, **settings: Any
) -> "Screener":
    from mrgpu.screening.screener import Screener

    if version != __version__:
        raise MrgpuError(f"a worker has mrgpu {__version__}, but the run began with {version}")
    try:
        screener = Screener(model, device, threads=1, **settings)
    except ValueError as error:  # such as an engine that this machine lacks
        raise MrgpuError(str(error)) from error
    if _model_digest(model) != digest:
        raise MrgpuError("a worker's model file differs from the one that the run began with")
    limit_libraries()
    return screener


def _write_pictures(examination: "Examination", finding: Finding, file: Path, out: Path) -> str:
    from mrgpu.screening.pictures import draw_pictures

    name = re.sub(r"[^\w.-]", "_", file.name)[:50]
    folder = f"maps/{name}-{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    try:
        (out / folder).mkdir(parents=True, exist_ok=True)
        for name, pixels in draw_pictures(examination, finding):
            PIL.Image.fromarray(pixels).save(out / folder / name, quality=90, compress_level=1)
    except OSError as error:
        raise MrgpuError(f"cannot write {out / folder}: {error.strerror or error}") from error
    return folder
