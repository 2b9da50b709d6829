"""Bringing decisions into a run: from exported files, or from another run of the photographs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mrgpu.archive.ledger import has_ledger
from mrgpu.archive.reader import Run, open_run
from mrgpu.core.files import digest_of, replacing
from mrgpu.core.identity import Entry
from mrgpu.errors import MrgpuError
from mrgpu.report.wording import plural
from mrgpu.review import format1
from mrgpu.review.decision import Decision
from mrgpu.review.decisions import Decisions, Unreviewed
from mrgpu.review.files import Exported, read_exported
from mrgpu.review.store import FOLDER

_OTHER_FINDINGS = (
    "has changed since it was reviewed with release 0.1.0, or has other findings here. Name the "
    "folder of the run that it was reviewed in too: --decisions FOLDER FILE"
)


def carry_decisions(old_out: Path, new_out: Path) -> str:
    """Copy one run's decisions to another, and say what came of it. Safe to repeat."""
    with open_run(new_out, unfinished_ok=True) as run:
        return take_in(run, [old_out])


def take_in(run: Run, sources: Sequence[Path]) -> str:
    """Keep the decisions of `sources`, each a file or a run's folder, and say what came of it.

    One bad file refuses them all.
    """
    files = {path: read_exported(path) for path in sources if not path.is_dir()}
    wanted = {review.fingerprint for exported in files.values() for review in exported.old}
    screened: dict[str, Path] = {}
    prints: dict[str, Entry] = {}
    for entry in run.entries():
        screened[entry.digest] = entry.file
        if wanted and (key := format1.fingerprint(entry)) in wanted:
            prints[key] = entry
    kept = [f for f, each in files.items() if all(r.fingerprint in prints for r in each.old)]
    foreign: dict[str, list[format1.OldReview]] = defaultdict(list)
    for review in (review for file in files if file not in kept for review in files[file].old):
        foreign[review.fingerprint].append(review)
    # A file that lies in a run's folder was probably made in that run.
    homes = (p for file in files if file not in kept for p in file.absolute().parents[:2])
    runs = dict.fromkeys(filter(has_ledger, homes), False)
    runs |= dict.fromkeys(filter(Path.is_dir, sources), True)
    carried = [d for out, whole in runs.items() for d in _of_run(out, whole, foreign, prints)]
    for file, exported in files.items():
        for path, problem in _problems(exported, screened, prints):
            raise MrgpuError(f"{file}: {path} {problem}. No decisions were applied")
    for file in (file for file in kept if files[file].old):
        content = file.read_bytes()
        with replacing(run.out / FOLDER / f"{hashlib.sha256(content).hexdigest()[:16]}.json") as to:
            to.write_bytes(content)
    decisions = Decisions(run.out, run.record)
    new = [each for each in carried if each.photograph in screened]
    new += _with_grades(run, decisions, (d for each in files.values() for d in each.decisions))
    if new:
        decisions.store.add(new)
    taken = {each.photograph for each in new}
    taken |= {prints[review.fingerprint].digest for file in kept for review in files[file].old}
    sentence = f"decisions on {plural(len(taken), 'photograph')} are kept with the run"
    if absent := {each.photograph: each.path for each in carried if each.photograph not in taken}:
        sentence += f"; not in it: {plural(len(absent), 'other')}, such as {min(absent.values())}"
    return sentence


def _of_run(
    out: Path,
    whole: bool,
    foreign: Mapping[str, Sequence[format1.OldReview]],
    prints: dict[str, Entry],
) -> Iterator[Decision]:
    """The `foreign` reviews that fit the run in `out`, and if `whole`, its own decisions.

    Adds the photographs of those reviews to `prints`, by fingerprint.
    """
    with open_run(out, unfinished_ok=True, reviews=Unreviewed()) as run:
        decisions = Decisions(out, run.record)
        for graded in run.eyes():
            eye, entries = graded.unreviewed, graded.entries
            found = decisions.history(eye, entries) if whole else []
            if foreign:
                found += format1.convert(foreign, eye, entries)
                prints |= {key: e for e in entries if (key := format1.fingerprint(e)) in foreign}
            yield from decisions.with_grades(found, eye, entries)


def _with_grades(run: Run, decisions: Decisions, new: Iterable[Decision]) -> Iterator[Decision]:
    by_eye: dict[str, list[Decision]] = defaultdict(list)
    for each in new:
        by_eye[each.eye].append(each)
    for key, own in by_eye.items():
        graded = run.eye(key)
        yield from decisions.with_grades(own, graded.unreviewed, graded.entries) if graded else own


def _problems(
    exported: Exported, screened: Mapping[str, Path], prints: Mapping[str, Entry]
) -> Iterator[tuple[str, str]]:
    """The path of each photograph that the file's decisions do not fit, and why."""
    named = {each.photograph: each.path for each in exported.decisions}
    for review in exported.old:
        entry = prints.get(review.fingerprint)
        if problem := review.misfit(entry) if entry else _OTHER_FINDINGS:
            yield review.path, problem
        elif entry:
            named[entry.digest] = review.path
    for digest, path in named.items():
        if not digest or digest not in screened:
            yield path, "is not in this run, or has changed since it was reviewed"
        elif screened[digest].exists() and digest_of(screened[digest]) != digest:
            yield path, "has changed since it was screened"
