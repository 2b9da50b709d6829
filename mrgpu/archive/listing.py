"""Finding the files that a command names, and whose eyes they show."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mrgpu.archive.ledger import has_ledger
from mrgpu.archive.pattern import PathPattern
from mrgpu.core.identity import Identity
from mrgpu.errors import MrgpuError
from mrgpu.io.manifest import Row, read_manifest

OWN_FOLDERS = ("maps", "report", "training")
"""Where mrgpu writes pictures beside a ledger. They are never taken for photographs."""


@dataclass(frozen=True)
class Candidate:
    """`path` is as the user wrote it. `file` is absolute, and the same however it was reached.

    One that is `named` gets a row whatever it holds. The others were found in a folder.
    """

    path: Path
    file: Path
    named: bool
    row: Row | None = None


class Listing:
    """The rows of a manifest, then the files under the inputs, one at a time.

    `columns` maps roles to the manifest's headings, and `keep` names headings for the tables.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        manifest: Path | None = None,
        pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
        keep: Sequence[str] = (),
    ) -> None:
        if not inputs and not manifest:
            raise MrgpuError("name files or folders to screen, or a --manifest")
        if (columns or keep) and not manifest:
            raise MrgpuError("--column and --keep name columns of a --manifest, and none is given")
        for given in inputs:
            if not given.exists():
                raise MrgpuError(f"no such file or folder: {given}")
        self.inputs = inputs
        self.pattern = PathPattern(pattern) if pattern else None
        self.manifest = manifest and _named(manifest).file
        rows = read_manifest(manifest, columns=columns or {}, keep=keep) if manifest else []
        self.listed = _from_manifest(rows)
        self.kept_columns = tuple(rows[0].kept) if rows else ()

    def __iter__(self) -> Iterator[Candidate]:
        yield from self.listed
        yield from self.found()

    def found(self) -> Iterator[Candidate]:
        for given in self.inputs:
            yield from _walk(given) if given.is_dir() else [_named(given)]

    def identify(self, candidate: Candidate) -> Identity | None:
        """What the manifest says, and the pattern where it is silent. None if neither applies."""
        listed = _identity(candidate.row) if candidate.row else None
        matched = self.pattern.match(candidate.path.absolute()) if self.pattern else None
        if not (listed and matched):
            return listed or matched
        pairs = zip(vars(listed).values(), vars(matched).values(), strict=True)
        return Identity(*(stated or found for stated, found in pairs))


def _named(path: Path, row: Row | None = None) -> Candidate:
    return Candidate(path, Path(os.path.realpath(path.parent), path.name), True, row)


def _identity(row: Row) -> Identity:
    return Identity(row.patient, row.eye, row.visit, row.camera)


def _from_manifest(rows: list[Row]) -> list[Candidate]:
    def details(row: Row) -> object:
        return _identity(row), row.field_degrees, row.inverted, row.kept

    first: dict[Path, Row] = {}
    for row in rows:
        earlier = first.setdefault(_named(row.image).file, row)
        if earlier is not row and details(earlier) != details(row):
            raise row.error(f"{row.image.name} is also on line {earlier.line}, with other details")
    return [Candidate(row.image, file, True, row) for file, row in first.items()]


def _walk(root: Path) -> Iterator[Candidate]:
    """Each folder once. Links come last, so that a folder is known by its own name."""
    seen, folders = set(), deque([root])
    while folders:
        folder = folders.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            ours = OWN_FOLDERS if has_ledger(folder) else ()
            children = os.scandir(folder)
        except OSError:
            yield _named(folder)  # Its row will say why.
            continue
        with children:
            for child in children:
                path = folder / child.name
                if not _is_folder(child):
                    yield Candidate(path, real / child.name, False)
                elif child.name in ours:
                    continue
                elif not child.is_symlink():
                    folders.appendleft(path)
                elif not real.is_relative_to(path.resolve()):  # A link upward leaves the input.
                    folders.append(path)


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:  # a link to itself
        return False
